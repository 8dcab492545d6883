package redis

import (
	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/lists"
	"folkmoot/node/internal/redis/streams"
	"folkmoot/node/internal/redis/zsets"
)

var codecs = map[keyspace.Type]keyspace.Codec{
	keyspace.List: lists.Codec, keyspace.Set: setCodec, keyspace.SortedSet: zsets.Codec, keyspace.Hash: hashCodec, keyspace.Stream: streams.Codec,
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

type hashItem struct {
	Field codec.Text `json:"field"`
	Value codec.Text `json:"value"`
}

var hashCodec = keyspace.Codec{
	Sections: func(_ *op.Tx, c *keyspace.Collection) []keyspace.Section {
		return []keyspace.Section{{Item: func(e keyspace.Element) any { return hashItem{codec.Text(e.Name), codec.Text(c.Value(e))} }}}
	},
	Parse: keyspace.ParseEach(func(_ *op.Tx, c *keyspace.Collection, item hashItem) error {
		c.Put(string(item.Field), []byte(item.Value), 0)
		return nil
	}),
}
