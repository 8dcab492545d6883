package empathy

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// source marks a key whose value is a pattern's, so that erasing the pattern erases the key.
// Unlike a mirror it lasts as long as the key does.
type source struct {
	Of []op.Label `json:"of"`
}

var sources = table.New[source]("empathy.source") // by database id and key

func init() {
	table.Declare(sources, table.Spec[source]{
		Labels: func(s source) []op.Label { return s.Of },
		Remove: func(tx *op.Tx, path string, _ source) {
			sources.Delete(tx, path)
			keyspace.Erase(tx, path)
		},
		// A held key is named, so that its hold refuses the erasure. No other is: a key's label covers longer names too.
		AlsoErases: func(tx *op.Tx, _ string, s source, _ table.Erasure) []op.Label {
			return slices.DeleteFunc(s.Of, func(l op.Label) bool {
				_, isKey := l.Key()
				return !isKey || !table.Restricted(tx).Held.Covers(l)
			})
		},
	})
}

// noteSource follows a write. The key is the source of no pattern if id is empty.
func noteSource(tx *op.Tx, write keyspace.Change, id string) {
	if id == "" {
		sources.Delete(tx, write.DB+write.Key)
		return
	}
	sources.PutUntil(tx, write.DB+write.Key, source{[]op.Label{op.PatternLabel(id), op.KeyLabel(write.Key)}}, write.Expires)
}

// prolongSource follows a write that leaves the value as it was.
func prolongSource(tx *op.Tx, write keyspace.Change) {
	if s, found := sources.GetUnchecked(tx, write.DB+write.Key); found {
		sources.PutUntil(tx, write.DB+write.Key, s, write.Expires)
	}
}
