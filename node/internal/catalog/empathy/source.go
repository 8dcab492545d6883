package empathy

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
)

// source marks a key whose value is a pattern's, so that erasing the pattern erases the key.
// Unlike a mirror it lasts as long as the key does.
type source struct {
	Of []op.Label `json:"of"`
}

func (s source) Labels() []op.Label { return s.Of }

var sources = op.NewTable[source]("empathy.source") // by database id and key

var keepers = []*op.Keeper{
	op.Keep(mirrors, "", op.Care[mirror]{}),
	op.Keep(sources, "", op.Care[source]{
		Remove: func(tx *op.Tx, path string, _ source) {
			sources.Delete(tx, path)
			keyspace.Erase(tx, path)
		},
		// A held key is named, so that its hold refuses the erasure. No other is: a key's label covers longer names too.
		Takes: func(tx *op.Tx, _ string, s source, _ op.Selection) []op.Label {
			return slices.DeleteFunc(s.Of, func(l op.Label) bool { _, isKey := l.Key(); return !isKey || !tx.Fences().Held.Covers(l) })
		},
	}),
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
	if s, found := sources.Look(tx, write.DB+write.Key); found {
		sources.PutUntil(tx, write.DB+write.Key, s, write.Expires)
	}
}
