package conflict

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var cargo = []*op.Cargo{op.Carry(conflicts, op.Porter[conflict]{
	Passage: op.Passage{Counters: []table.Counter{idPrefix}},
	Key:     func(c conflict) string { return c.ID },
	Of: func(_ string, c conflict) table.Ref {
		if c.Private && len(c.SessionIDs) > 0 {
			return session.Whole(c.SessionIDs[0])
		}
		return table.Ref{}
	},
})}
