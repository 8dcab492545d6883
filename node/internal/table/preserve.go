package table

import (
	"encoding/json"
	"slices"
	"time"

	"folkmoot/node/internal/op"
)

// earlierValue is what a record was before a write changed it under a legal hold. Only an export shows it.
type earlierValue struct {
	ID         string          `json:"id"`
	Table      string          `json:"table"`
	Key        string          `json:"key"`
	Value      json.RawMessage `json:"value"`
	ReplacedAt time.Time       `json:"replaced_at"`
	Labels     []op.Label      `json:"labels"`
}

var earlierValues Table[earlierValue]

func init() {
	earlierValues = Declare(New[earlierValue]("hold.earlier"), Spec[earlierValue]{
		Kind:   "earlier_values",
		IDs:    IDs{Prefix: "earlier_", Counter: "hold.earlier"},
		Key:    func(e earlierValue) string { return e.ID },
		Labels: func(e earlierValue) []op.Label { return e.Labels },
		// The hold suspends this expiry, so the value goes when the last hold on it ends.
		Lifetime: func(earlierValue) time.Duration { return time.Millisecond },
	})
}

// preserve keeps a copy of a held record if its replacement would take something out of an export.
// A replacement of nil is a deletion, which a hold allows only of what it cannot keep, such as a lock.
func (t *base) preserve(tx *op.Tx, old op.Record, replacement any) {
	if !t.preserved {
		return
	}
	restriction := Restricted(tx)
	if len(restriction.Held) == 0 {
		return
	}
	key, had := t.ids.key(old.Name), labelsIn(old)
	if !restriction.Held.Covers(had...) || restriction.Erasing.Covers(had...) {
		return
	}
	server, was := tx.AsServer(), t.decode(tx, old)
	isNewSubject := func(l op.Label) bool { return l.IsSubject() && !op.Select(had...).Covers(l) }
	switch {
	case replacement == nil:
	case slices.ContainsFunc(labelsOf(replacement, t.spec.facts(key, replacement)), isNewSubject):
		// A subject's export withholds what is also about others, so the copy has all that an export shows.
		if f, own := forms[t.space.name]; own {
			was = f.get(server, key)
		}
	case !t.spec.overwrites(was, replacement):
		return
	}
	if was != nil {
		id := earlierValues.NextID(server)
		earlierValues.Put(server, id, earlierValue{id, t.space.name, key, op.Encode(was), tx.Time(), had})
	}
}
