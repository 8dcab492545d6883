package signal

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var (
	ids     = table.IDs{Counter: "signal"}
	signals = table.Declare(table.New[signal]("signal"), table.Spec[signal]{
		Kind:     "signals",
		IDs:      ids,
		Key:      func(s signal) string { return s.ID },
		Author:   func(s signal) string { return s.From },
		Audience: signal.audience,
		Labels:   signal.sessionLabel,
		Text:     func(s signal) []string { return []string{s.Type, string(s.Data)} },
		Import: func(tx *op.Tx, s *signal) error {
			for _, topic := range s.topics() {
				tx.EmitToAll(topic) // its id may be older than a waiter's place
			}
			return nil
		},
	})
)

func (s signal) audience() []string {
	switch {
	case s.To != nil:
		return []string{string(*s.To)}
	case s.SessionID != "":
		return session.Audience(s.SessionID)
	}
	return nil
}

func (s signal) sessionLabel() []op.Label {
	if s.SessionID == "" {
		return nil
	}
	return []op.Label{op.SessionLabel(s.SessionID)}
}
