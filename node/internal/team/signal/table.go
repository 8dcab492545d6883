package signal

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var (
	ids     = table.IDs{Counter: "signal"}
	signals = table.Declare(table.New[signal]("signal"), table.Spec[signal]{
		Kind:     "signals",
		IDs:      ids,
		Key:      func(s signal) string { return s.ID },
		Author:   func(s signal) string { return s.From },
		Audience: signal.addressee,
		Labels:   signal.sessionLabel,
		Text:     func(s signal) []string { return []string{s.Type, string(s.Data)} },
		Import: func(tx *op.Tx, s *signal) error {
			tx.Emit(s.inbox(), nil)
			return nil
		},
	})
)

func (s signal) addressee() []string {
	if s.To == nil {
		return nil
	}
	return []string{string(*s.To)}
}

func (s signal) sessionLabel() []op.Label {
	if s.SessionID == "" {
		return nil
	}
	return []op.Label{op.SessionLabel(s.SessionID)}
}
