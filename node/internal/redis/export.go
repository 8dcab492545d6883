package redis

import (
	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/hashes"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/lists"
	"folkmoot/node/internal/redis/streams"
	"folkmoot/node/internal/redis/zsets"
)

var codecs = map[keyspace.Type]keyspace.Codec{
	keyspace.List: lists.Codec, keyspace.Set: setCodec, keyspace.SortedSet: zsets.Codec, keyspace.Hash: hashes.Codec, keyspace.Stream: streams.Codec,
}

func init() { keyspace.ExportWith(codecs) }

var setCodec = keyspace.Codec{
	Sections: func(*op.Tx, *keyspace.Collection) []keyspace.Section {
		return []keyspace.Section{{Item: func(e keyspace.Element) any { return codec.Text(e.Name) }}}
	},
	Parse: keyspace.ParseEach(func(_ *op.Tx, c *keyspace.Collection, member codec.Text) error {
		c.Put(string(member), nil, 0)
		return nil
	}),
}
