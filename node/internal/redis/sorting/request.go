package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// request is the options of SORT.
type request struct {
	by            *pattern
	gets          []pattern
	offset, count int64 // a negative count is no limit
	descending    bool
	alpha         bool
	unsorted      bool
	store         *[]byte
}

// parseRequest goes on after a bad number, so that the destination is known whatever else is wrong.
func parseRequest(args [][]byte, mayStore bool) (r request, err error) {
	r.count = -1
	for len(args) > 0 {
		used := 1
		switch option := command.Option(args[0]); {
		case option == "asc" || option == "desc":
			r.descending = option == "desc"
		case option == "alpha":
			r.alpha = true
		case option == "limit" && len(args) > 2:
			var badNumber error
			r.offset, r.count, badNumber = command.Ints(args[1], args[2])
			err, used = cmp.Or(err, badNumber), 3
		case option == "by" && len(args) > 1:
			r.by, used = new(parsePattern(args[1])), 2
			r.unsorted = r.unsorted || !r.by.hasStar
		case option == "get" && len(args) > 1:
			r.gets, used = append(r.gets, parsePattern(args[1])), 2
		case option == "store" && len(args) > 1 && mayStore:
			r.store, used = &args[1], 2
		default:
			err = cmp.Or[error](err, command.ErrSyntax)
		}
		args = args[used:]
	}
	return r, err
}

// sourceAndDestination finds the keys that SORT names outright.
func sourceAndDestination(args [][]byte) [][]byte {
	if len(args) == 0 {
		return nil
	}
	if r, _ := parseRequest(args[1:], true); r.store != nil {
		return [][]byte{args[0], *r.store}
	}
	return args[:1]
}

// page returns the bounds of what LIMIT leaves of that many items.
func (r request) page(size int) (start, end int) {
	start = int(min(max(r.offset, 0), int64(size)))
	if r.count < 0 || r.count > int64(size-start) {
		return start, size
	}
	return start, start + int(r.count)
}

// pattern is the argument of BY or GET: "#", or a key with a star in it and perhaps "->field" after it.
type pattern struct {
	itself, hasStar bool
	prefix, suffix  []byte
	field           string
}

func parsePattern(word []byte) pattern {
	p := pattern{itself: string(word) == "#"}
	p.prefix, p.suffix, p.hasStar = bytes.Cut(word, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, string(field)
	}
	return p
}

// lookups follows patterns for one command, within its limit of bytes.
type lookups struct {
	db               keyspace.DB
	bytes, mostBytes int
}

// follow returns what the pattern names for an item. A key of another type counts as absent.
func (l *lookups) follow(p pattern, item []byte) (value []byte, found bool, err error) {
	size := len(p.prefix) + len(item) + len(p.suffix)
	switch l.bytes += size + len(p.field); {
	case l.bytes > l.mostBytes:
		return nil, false, op.TooLarge("BY and GET would make more than %d MiB of names and items; use LIMIT, or fewer patterns", l.mostBytes>>20)
	case p.itself:
		return item, true, nil
	case !p.hasStar || size > op.MaxKeyBytes:
		return nil, false, nil
	}
	switch key := l.db.Read(slices.Concat(p.prefix, item, p.suffix), keyspace.Any); {
	case p.field == "" && key.Type() == keyspace.String:
		return key.Value(), true, nil
	case p.field != "" && key.Type() == keyspace.Hash:
		hash := key.Fields()
		if e, ok := hash.Get(p.field); ok {
			return hash.Value(e), true, nil
		}
	}
	return nil, false, nil
}
