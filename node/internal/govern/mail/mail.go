// Package mail has the ways to disagree: mail to an identity, and flags and escalations to a role.
package mail

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Feature is the mail, flag and escalation operations.
var Feature = op.Feature{Rows: []*op.Row{
	sendOp, inboxOp, ackOp, sentOp, showOp, newestOpenRow,
	raiseFlagOp, ackFlagOp, listFlagsOp, showFlagOp,
	raiseEscalationOp, settleOp, listEscalationsOp, showEscalationOp,
}}

// envelope is all of a mail but its body.
type envelope struct {
	ID      string    `json:"id"`
	From    string    `json:"from"`
	To      string    `json:"to" help:"the identity or role, as the sender named it"`
	Subject string    `json:"subject"`
	ReplyTo string    `json:"reply_to,omitempty"`
	At      time.Time `json:"at"`
	State   string    `json:"state" help:"open or acknowledged: by you, or by all if you sent it"`
	// A recipient sees only itself in these two.
	WaitingFor   []string  `json:"waiting_for" help:"who has yet to acknowledge it"`
	Acknowledged []receipt `json:"acknowledged"`
	op.About
}

type receipt struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// letter is stored once, however many receive it.
type letter struct {
	envelope
	Body string `json:"body"`
}

var (
	letterIDs = table.IDs{Prefix: "mail_", Counter: "mail"}
	letters   = table.Declare(table.New[letter]("mail"), table.Spec[letter]{
		Kind:     "mail",
		IDs:      letterIDs,
		Key:      func(l letter) string { return l.ID },
		Author:   func(l letter) string { return l.From },
		Audience: letter.recipients,
		Recall:   table.Recall[letter]{Kind: "mail", Show: "mail.show", Passages: passages},
		Changed:  letterChanged,
		Ended:    letter.ended,
		Bundled:  true,
	})
	mailboxes = table.NewIndex(letters, "mailbox", letter.mailboxKeys)
)

func init() {
	table.AddQueue("mail", waitingMail)
	table.Announce("mail", func(tx *op.Tx, id string) (string, bool) {
		return id, letters.Test(tx, id, func(l letter) bool { return l.From == tx.Caller.Name })
	}, letters)
	// A recipient follows its own inbox and not the letter, which others' acknowledgements change.
	table.Announce("mail", func(tx *op.Tx, entry string) (string, bool) {
		return strings.CutPrefix(entry, toKey(tx.Caller.Name, open)+"/")
	}, mailboxes)
}

func passages(_ *op.Tx, id string, l letter) []table.Passage {
	parties := table.OnlyFor(append(l.recipients(), l.From)...)
	return []table.Passage{{ID: id, Title: l.Subject, Text: l.Body, Agent: l.From, At: l.At, About: l.About, Rule: parties}}
}

// These are index keys, for mail and flags alike: by addressee and state, by sender and state,
// and by both while the addressee has yet to answer. No name holds a slash.
func toKey(name, state string) string   { return "to/" + state + "/" + name }
func fromKey(name, state string) string { return "from/" + state + "/" + name }
func pairKey(from, to string) string    { return "pair/" + from + "/" + to }

func (l letter) mailboxKeys() []string {
	keys := []string{fromKey(l.From, l.State)}
	for _, name := range l.WaitingFor {
		keys = append(keys, toKey(name, open), pairKey(l.From, name))
	}
	for _, r := range l.Acknowledged {
		keys = append(keys, toKey(r.By, acknowledged))
	}
	return keys
}

func (l letter) recipients() []string {
	names := slices.Clone(l.WaitingFor)
	for _, r := range l.Acknowledged {
		names = append(names, r.By)
	}
	return names
}

// ended returns when the last recipient acknowledged the letter.
func (l letter) ended() time.Time {
	if l.State == open {
		return time.Time{}
	}
	if n := len(l.Acknowledged); n > 0 {
		return l.Acknowledged[n-1].At
	}
	return l.At
}

func inboxTopic(name string) string { return "inbox/" + name }

// letterChanged wakes the recipients of a new letter, and those who wait on the id of an old one.
func letterChanged(tx *op.Tx, was, now *letter) {
	if was != nil {
		tx.Emit(was.ID, nil)
		return
	}
	for _, name := range now.WaitingFor {
		tx.Emit(inboxTopic(name), nil)
	}
}
