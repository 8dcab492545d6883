package lists

import (
	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
)

// Codec exports a list's items from head to tail.
var Codec = keyspace.Codec{
	Sections: func(_ *op.Tx, c *keyspace.Collection) []keyspace.Section {
		return []keyspace.Section{{Item: func(e keyspace.Element) any { return codec.Text(c.Value(e)) }}}
	},
	Parse: keyspace.ParseEach(func(_ *op.Tx, c *keyspace.Collection, item codec.Text) error {
		list{c}.add(right, []byte(item))
		return nil
	}),
	Sound: func(all keyspace.Contents) bool {
		for _, e := range all.Elements {
			// No list has been pushed to so often that its cells are about to wrap round.
			if p := positionOf(e.Name); p.name() != e.Name || e.Tag != checksum(e.Value) || p.cell < firstCell/2 || p.cell > firstCell/2*3 {
				return false
			}
		}
		return true
	},
}
