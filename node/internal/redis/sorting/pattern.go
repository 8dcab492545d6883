package sorting

import (
	"bytes"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
)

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
		hash := key.Collection(keyspace.Hash)
		if e, ok := hash.Get(p.field); ok {
			return hash.Value(e), true, nil
		}
	}
	return nil, false, nil
}
