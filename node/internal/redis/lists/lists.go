// Package lists is Redis's list commands. A list has one element for each item.
// Its name is its position, and its tag is a checksum of its value, so that a
// search reads only the values that are likely to match.
package lists

import (
	"bytes"
	"hash/crc32"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// Rows are the list commands.
var Rows = command.Family("list", []command.Def{
	{Name: "lpush", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: left.push, Help: "Add items at the head of a list."},
	{Name: "rpush", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: right.push, Help: "Add items at the tail of a list."},
	{Name: "lpushx", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: left.pushExisting, Help: "Add items at the head of a list, if it exists."},
	{Name: "rpushx", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: right.pushExisting, Help: "Add items at the tail of a list, if it exists."},
	{Name: "lpop", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: left.pop, Help: "Take items from the head of a list."},
	{Name: "rpop", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: right.pop, Help: "Take items from the tail of a list."},
	{Name: "lmpop", Arity: -4, Flags: "write movablekeys", Keys: command.CountedKeys(0, false), Run: lmpop, Help: "Take items from the first of the lists that has any."},
	{Name: "lmove", Arity: 5, Flags: "write denyoom", Keys: command.TwoKeys, Run: lmove, Help: "Move an item from an end of one list to an end of another."},
	{Name: "rpoplpush", Arity: 3, Flags: "write denyoom", Keys: command.TwoKeys, Run: rpoplpush, Help: "Move an item from the tail of one list to the head of another."},
	{Name: "blpop", Arity: -3, Flags: "write blocking", Keys: command.KeysThenTimeout, Run: left.blockingPop, Help: "Take the head of the first of the lists that has one, or wait for one."},
	{Name: "brpop", Arity: -3, Flags: "write blocking", Keys: command.KeysThenTimeout, Run: right.blockingPop, Help: "Take the tail of the first of the lists that has one, or wait for one."},
	{Name: "blmpop", Arity: -5, Flags: "write blocking movablekeys", Keys: command.CountedKeys(1, false), Run: blmpop, Help: "Do as LMPOP does, or wait for an item."},
	{Name: "blmove", Arity: 6, Flags: "write denyoom blocking", Keys: command.TwoKeys, Run: blmove, Help: "Do as LMOVE does, or wait for an item."},
	{Name: "brpoplpush", Arity: 4, Flags: "write denyoom blocking", Keys: command.TwoKeys, Run: brpoplpush, Help: "Do as RPOPLPUSH does, or wait for an item."},
	{Name: "llen", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: llen, Help: "Count the items of a list."},
	{Name: "lindex", Arity: 3, Flags: "readonly", Keys: command.OneKey, Run: lindex, Help: "Return the item at an index."},
	{Name: "lset", Arity: 4, Flags: "write denyoom", Keys: command.OneKey, Run: lset, Help: "Replace the item at an index."},
	{Name: "lrange", Arity: 4, Flags: "readonly", Keys: command.OneKey, Run: lrange, Help: "Return the items in a range of indexes."},
	{Name: "ltrim", Arity: 4, Flags: "write", Keys: command.OneKey, Run: ltrim, Help: "Keep only the items in a range of indexes."},
	{Name: "lpos", Arity: -3, Flags: "readonly", Keys: command.OneKey, Run: lpos, Help: "Return the indexes at which a list has a value."},
	{Name: "lrem", Arity: 4, Flags: "write", Keys: command.OneKey, Run: lrem, Help: "Remove the items that have a value."},
	{Name: "linsert", Arity: 5, Flags: "write denyoom", Keys: command.OneKey, Run: linsert, Help: "Add an item before or after the first that has a value."},
})

// Store puts a list of the values in place of whatever the key holds.
func Store(key *keyspace.Key, values [][]byte, event keyspace.Event) error {
	l := list{key.NewCollection(keyspace.List)}
	l.add(right, values...)
	return l.Save(event)
}

// side is an end of a list.
type side bool

const left, right side = false, true

func parseSide(word []byte) (side, error) {
	switch command.Option(word) {
	case "left":
		return left, nil
	case "right":
		return right, nil
	}
	return left, command.ErrSyntax
}

func (s side) pushed() keyspace.Event {
	if s == left {
		return "lpush"
	}
	return "rpush"
}

func (s side) popped() keyspace.Event {
	if s == left {
		return "lpop"
	}
	return "rpop"
}

type list struct{ *keyspace.Collection }

func read(tx *op.Tx, name []byte) list {
	return list{keyspace.Selected(tx).ReadCollection(name, keyspace.List)}
}

func write(tx *op.Tx, name []byte) list {
	return list{keyspace.Selected(tx).WriteCollection(name, keyspace.List)}
}

// at returns the element at an index. A negative one counts from the tail.
func (l list) at(index int64) (keyspace.Element, bool) {
	length := int64(l.Len())
	if index < 0 {
		index += length
	}
	if index < 0 || index >= length {
		return keyspace.Element{}, false
	}
	return l.Item(int(index)), true
}

// from yields every element, starting at one end.
func (l list) from(end side) iter.Seq[keyspace.Element] {
	if end == left {
		return l.Ascend(table.All)
	}
	return l.Descend(table.All)
}

func (l list) end(which side) (keyspace.Element, bool) {
	for e := range l.from(which) {
		return e, true
	}
	return keyspace.Element{}, false
}

func (l list) set(name string, value []byte) { l.Put(name, value, checksum(value)) }

// matcher returns a test of whether an element has the value.
func (l list) matcher(value []byte) func(keyspace.Element) bool {
	sum := checksum(value)
	return func(e keyspace.Element) bool { return e.Tag == sum && bytes.Equal(l.Value(e), value) }
}

func checksum(value []byte) uint64 { return uint64(crc32.ChecksumIEEE(value)) }
