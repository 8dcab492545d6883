// Package bitmaps is Redis's commands on the bits of a string. Bit 0 is the first byte's highest.
package bitmaps

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// Rows are the bitmap commands.
var Rows = command.Family("bitmap", []command.Def{
	{Name: "setbit", Arity: 4, Flags: "write denyoom", Keys: command.OneKey, Run: setBit, Help: "Set or clear one bit of a string."},
	{Name: "getbit", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: getBit, Help: "Return one bit of a string."},
	{Name: "bitcount", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: bitCount, Help: "Count the bits that are set in a string."},
	{Name: "bitpos", Arity: -3, Flags: "readonly", Keys: command.OneKey, Run: bitPos, Help: "Find a string's first set or clear bit."},
	{Name: "bitop", Arity: -4, Flags: "write denyoom", Keys: command.Keys{First: 2, Last: -1, Step: 1}, Run: bitOp, Help: "Store a bitwise combination of strings."},
	{Name: "bitfield", Arity: -2, Flags: "write denyoom", Keys: command.OneKey, Run: bitField, Help: "Read, set and add to integers within a string."},
	{Name: "bitfield_ro", Arity: -2, Flags: "readonly fast", Keys: command.OneKey, Run: bitField, Help: "Read integers within a string."},
})

// maxOffset is Redis's. A write must also fit the limit on a value.
const maxOffset = 1<<32 - 1

// parseOffset reads a number of units, and returns it in bits.
func parseOffset(word []byte, unitBits int64) (int64, error) {
	n, err := command.Int(word)
	if err != nil || n < 0 || n > maxOffset/unitBits {
		return 0, op.Invalid("bit offset is not an integer or out of range")
	}
	return n * unitBits, nil
}

func getBit(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	offset, err := parseOffset(args[1], 1)
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	return reply.Int(open(&key).bit(offset)), nil
}

func setBit(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	offset, err := parseOffset(args[1], 1)
	if err != nil {
		return nil, err
	}
	bit, err := command.Int(args[2])
	if err != nil || bit&^1 != 0 {
		return nil, op.Invalid("bit is not an integer or out of range")
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	b := open(&key)
	was := b.bit(offset)
	b.setBit(offset, byte(bit))
	return reply.Int(was), b.save(offset)
}
