package streams

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redisproto"
)

func xadd(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var trim trimming
	mayCreate, rest := true, args[1:]
	for taken := true; taken && len(rest) > 0; {
		var err error
		if command.Option(rest[0]) == "nomkstream" {
			mayCreate, rest = false, rest[1:]
		} else if rest, taken, err = trim.cut(rest); err != nil {
			return nil, err
		}
	}
	var wanted newID
	if len(rest) > 0 {
		var err error
		if wanted, err = parseNewID(rest[0]); err != nil {
			return nil, err
		}
	}
	switch err := trim.check(false); {
	case err != nil:
		return nil, err
	case len(rest) < 3 || len(rest)%2 == 0:
		return nil, redisproto.WrongArity("xadd")
	case wanted == newID{}:
		return nil, op.Invalid("The ID specified in XADD must be greater than 0-0")
	}

	s := writeStream(tx, args[0])
	if !mayCreate && !s.Exists() {
		return reply.Null{}, nil
	}
	next, err := wanted.after(s.last, uint64(tx.Time().UnixMilli()))
	if err != nil {
		return nil, err
	}
	s.last = next
	s.added++
	s.Put(entries.name(s.last), packFields(rest[1:]), 0)
	if err := s.save("xadd"); err != nil {
		return nil, err
	}
	_, err = trim.apply(s)
	return s.last, err
}

// newID is the id that XADD is asked for, parts of which may be left to the server.
type newID struct {
	id
	anyTime, anySeq bool
}

func parseNewID(word []byte) (newID, error) {
	if string(word) == "*" {
		return newID{anyTime: true, anySeq: true}, nil
	}
	ms, anySeq := bytes.CutSuffix(word, []byte("-*"))
	if anySeq && bytes.ContainsRune(ms, '-') {
		return newID{}, errBadID
	}
	i, err := parseID(ms, 0)
	return newID{id: i, anySeq: anySeq}, err
}

// after settles the id, for a stream that has got as far as last.
func (n newID) after(last id, nowMillis uint64) (id, error) {
	switch {
	case last == maxID:
		return id{}, op.Invalid("The stream has exhausted the last possible ID, unable to add more items")
	case n.anyTime && nowMillis <= last.ms:
		return last.next(), nil
	case n.anyTime:
		return id{ms: nowMillis}, nil
	case n.anySeq && n.ms == last.ms:
		n.seq = last.seq + 1
	}
	if !last.before(n.id) {
		return id{}, op.Invalid("The ID specified in XADD is equal or smaller than the target stream top item")
	}
	return n.id, nil
}

func xsetid(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	last, err := parseID(args[1], 0)
	if err != nil {
		return nil, err
	}
	added, maxDeleted, err := parseCounters(args[2:], last)
	if err != nil {
		return nil, err
	}
	s := writeStream(tx, args[0])
	switch {
	case !s.Exists():
		return nil, command.ErrNoSuchKey
	case last.before(s.maxDeleted):
		return nil, op.Invalid("The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case last.before(s.top(entries)):
		return nil, op.Invalid("The ID specified in XSETID is smaller than the target stream top item")
	case added != unknown && added < s.length():
		return nil, op.Invalid("The entries_added specified in XSETID is smaller than the target stream length")
	}
	s.last = last
	if added != unknown {
		s.added = added
	}
	if maxDeleted != minID {
		s.maxDeleted = maxDeleted
	}
	return reply.OK, s.save("xsetid")
}

// parseCounters reads the options of XSETID.
func parseCounters(rest [][]byte, last id) (added int64, maxDeleted id, err error) {
	for added = unknown; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch option := command.Option(rest[0]); {
		case option == "entriesadded" && len(rest) > 1:
			if added, err = command.Int(rest[1]); added < 0 {
				err = op.Invalid("entries_added must be positive")
			}
		case option == "maxdeletedid" && len(rest) > 1:
			if maxDeleted, err = parseID(rest[1], 0); err == nil && last.before(maxDeleted) {
				err = op.Invalid("The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return 0, id{}, command.ErrSyntax
		}
	}
	return added, maxDeleted, err
}
