package pattern

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var cargo = []*op.Cargo{
	op.Carry(patterns, op.Porter[Pattern]{
		Passage: op.Passage{Counters: []table.Counter{numbers, outcomeNumbers}},
		Key:     func(p Pattern) string { return p.ID },
	}),
	op.Carry(revisions, op.Porter[Pattern]{Key: func(p Pattern) string { return p.ID }, Of: wholeOf}),
	op.Carry(past, op.Porter[Pattern]{Of: wholeOf}),
	op.CarryAs("pattern.outcome", op.Porter[carriedOutcome]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return outcomes.Keys(tx, table.All) },
		Key:  carriedOutcome.key,
		Of:   func(_ string, o carriedOutcome) table.Ref { return Whole(o.Pattern) },
		Get: func(tx *op.Tx, key string) (carriedOutcome, op.Instant, bool) {
			o, found := outcomes.Look(tx, key)
			return carriedOutcome{o, byAuthor.Has(tx, o.authorKey())}, op.Never, found
		},
		Put: func(tx *op.Tx, key string, o carriedOutcome, _ op.Instant) error {
			if restoreOutcome(tx, key, o.Outcome, op.Never); o.InTrust {
				byAuthor.Put(tx, o.authorKey(), key)
			}
			return nil
		},
	}),
	op.Carry(pairs, op.Porter[pair]{
		Passage: op.Passage{OnlyInFull: true},
		Key:     pair.key,
		Of:      func(_ string, p pair) table.Ref { return Whole(p.IDs[0]) },
	}),
	op.Carry(lastVersions, op.Porter[int]{
		Passage: op.Passage{OnlyInFull: true},
		Same:    func(here, arriving int) bool { return here >= arriving },
	}),
}

// carriedOutcome says what only an index knows: an outcome that has left the pattern's record may stay in its author's trust.
type carriedOutcome struct {
	Outcome
	InTrust bool `json:"in_trust"`
}

// Whole points to a pattern, for the cargo of what is part of it.
func Whole(id string) table.Ref { return patterns.Ref(id) }

func wholeOf(_ string, p Pattern) table.Ref { return Whole(p.ID) }
