package recommendation

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var cargo = []*op.Cargo{op.Carry(recommendations, op.Porter[Recommendation]{
	Passage: op.Passage{Counters: []table.Counter{idPrefix}},
	Key:     func(r Recommendation) string { return r.ID },
	Of:      func(_ string, r Recommendation) table.Ref { return session.Whole(r.SessionID) },
})}
