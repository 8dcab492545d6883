package signal

import (
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var cargo = []*op.Cargo{op.Carry(signals, op.Porter[signal]{
	Passage: op.Passage{Counters: []table.Counter{numbers}},
	Key: func(s signal) string {
		number, _ := strconv.ParseUint(s.ID, 10, 64)
		return position(s.inbox(), number) + s.SessionID + "/" + s.Type
	},
	Taken: func(tx *op.Tx, key string, s signal) bool {
		return signals.Count(tx, table.Prefix(strings.TrimSuffix(key, s.SessionID+"/"+s.Type))) > 0
	},
	Put: func(tx *op.Tx, key string, s signal, expires op.Instant) error {
		signals.PutUntil(tx, key, s, expires)
		tx.Emit(s.inbox(), nil)
		return nil
	},
})}

func (s signal) inbox() string {
	switch {
	case s.To != nil:
		return agentInbox(string(*s.To))
	case s.SessionID != "":
		return sessionInbox(s.SessionID)
	}
	return everyone
}
