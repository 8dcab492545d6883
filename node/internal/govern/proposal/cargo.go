package proposal

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var cargo = []*op.Cargo{
	op.CarryAs("proposal", op.Porter[carried]{
		Passage: op.Passage{Counters: []table.Counter{numbers}},
		Keys:    func(tx *op.Tx) iter.Seq[string] { return proposals.Keys(tx, table.All) },
		Key:     func(c carried) string { return keyOf(c.ID) },
		Get: func(tx *op.Tx, key string) (carried, op.Instant, bool) {
			p, found := proposals.Look(tx, key)
			c := carried{proposal: p}
			if b, kept := bodies.Look(tx, key); kept {
				c.Body = &b
			}
			return c, op.Never, found
		},
		Put: func(tx *op.Tx, key string, c carried, _ op.Instant) error {
			if c.Body != nil {
				bodies.Put(tx, key, *c.Body)
			}
			return proposals.Restore(tx, key, c.proposal, op.Never)
		},
	}),
	// A body is never exported by itself, but its labels lead to its proposal.
	op.Carry(bodies, op.Porter[body]{
		Passage: op.Passage{Inner: true},
		Of:      func(key string, _ body) table.Ref { return proposals.Ref(key) },
	}),
}

// carried has a proposal's body with it, so that nobody decides on one whose text is still to come.
type carried struct {
	proposal
	Body *body `json:"body"`
}

func (c carried) Labels() []op.Label {
	if c.Body == nil {
		return c.proposal.Labels()
	}
	return append(c.proposal.Labels(), c.Body.Labels()...)
}
