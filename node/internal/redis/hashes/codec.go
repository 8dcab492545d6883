package hashes

import (
	"slices"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
)

type exportedField struct {
	Field   codec.Text `json:"field"`
	Value   codec.Text `json:"value"`
	Expires time.Time  `json:"expires,omitzero"`
}

// Codec spells a hash in an export.
var Codec = keyspace.Codec{
	Sections: func(tx *op.Tx, c *keyspace.Collection) (sections []keyspace.Section) {
		hash := c.AsFields()
		item := func(e keyspace.Element) any {
			return exportedField{codec.Text(e.Name), codec.Text(hash.Value(e)), tx.WallOrZero(hash.Expires(e))}
		}
		for _, names := range hash.Spans() {
			sections = append(sections, keyspace.Section{Names: names, Item: item})
		}
		return sections
	},
	Parse: keyspace.ParseEach(func(tx *op.Tx, c *keyspace.Collection, item exportedField) error {
		if at := item.Expires; !at.IsZero() && (at.UnixMilli() <= 0 || at.UnixMilli() > keyspace.LastFieldExpiry) {
			return op.Invalid("a field cannot expire at %s", at.Format(time.RFC3339))
		}
		hash := c.AsFields()
		hash.Put(string(item.Field), []byte(item.Value), tx.Instant(item.Expires))
		hash.UpdateHeader()
		return nil
	}),
	Sound: func(all keyspace.Contents) bool {
		tooLate := func(p keyspace.Part) bool { return p.Tag > keyspace.LastFieldExpiry }
		return len(all.Value) == 0 && !slices.ContainsFunc(all.Elements, tooLate)
	},
}
