package mail

import (
	"cmp"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// The states.
const (
	open         = "open"
	acknowledged = "acknowledged"
	settled      = "settled"
)

// Flag is something raised to a role: a flag, or an escalation.
type Flag struct {
	ID         string          `json:"id"`
	From       string          `json:"from"`
	To         string          `json:"to"`
	Text       string          `json:"text"`
	Evidence   json.RawMessage `json:"evidence,omitempty"`
	At         time.Time       `json:"at"`
	State      string          `json:"state"`
	Answer     string          `json:"answer,omitempty"`
	AnsweredBy string          `json:"answered_by,omitempty" help:"who acknowledged or settled it"`
	AnsweredAt time.Time       `json:"answered_at,omitzero"`
	op.About
	Seen string `json:"seen,omitempty" cbor:"-" help:"when it is shown by itself: its version, for if_seen"`
}

func stateKey(state string) string { return "all/" + state }

func (f Flag) indexKeys() []string {
	keys := []string{toKey(f.To, f.State), fromKey(f.From, f.State), stateKey(f.State)}
	if f.State == open {
		keys = append(keys, pairKey(f.From, f.To))
	}
	return keys
}

func (f Flag) audience() []string { return []string{table.RoleAudience(f.To), f.AnsweredBy} }

func (f Flag) answererLabel() []op.Label {
	if f.AnsweredBy == "" {
		return nil
	}
	return []op.Label{op.AuthorLabel(f.AnsweredBy)}
}

// board is the flags, or the escalations.
type board struct {
	name   string // of its table, counter, queue, feed and operations
	closed string // the state of what has been answered
	// impartial keeps the one who raised a matter from answering it.
	impartial bool
	// needsAnswer keeps a matter open until there is something to tell the one who raised it.
	needsAnswer bool

	table.Table[Flag]
	ids   table.IDs
	index table.Index[Flag]
}

// declare returns the board with its table, queue and feed.
func (b board) declare(idPrefix string) board {
	b.Table, b.ids = table.New[Flag](b.name), table.IDs{Prefix: idPrefix, Counter: table.Counter(b.name)}
	b.index = table.NewIndex(b.Table, "listed", Flag.indexKeys)
	table.Declare(b.Table, table.Spec[Flag]{
		Kind:     b.name + "s",
		IDs:      b.ids,
		Key:      func(f Flag) string { return f.ID },
		Author:   func(f Flag) string { return f.From },
		Audience: Flag.audience,
		Labels:   Flag.answererLabel,
		Text:     func(f Flag) []string { return []string{f.Text, string(f.Evidence), f.Answer} },
		Changed:  func(tx *op.Tx, was, now *Flag) { tx.Emit(cmp.Or(was, now).ID, nil) },
		Mend:     b.forgetAnswer,
		Ended:    func(f Flag) time.Time { return f.AnsweredAt },
		Bundled:  true,
	})
	table.AddQueue(b.name, b.waiting)
	table.Announce(b.name, func(tx *op.Tx, id string) (string, bool) {
		return id, tx.Caller.IsHumanSteward() || b.Test(tx, id, func(f Flag) bool { return f.visible(tx) })
	}, b.Table)
	return b
}

// forgetAnswer keeps what another raised when only the one who answered it is erased.
func (b board) forgetAnswer(tx *op.Tx, id string, f Flag, erased table.Erasure) bool {
	if erased.Covers(f.With(op.AuthorLabel(f.From))...) {
		return false
	}
	f.Answer, f.AnsweredBy = "", op.Erased
	b.Put(tx, id, f)
	return true
}
