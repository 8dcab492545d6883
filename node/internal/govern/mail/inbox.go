package mail

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// findLetter answers an outsider as if there were no such mail.
func findLetter(tx *op.Tx, id string) (letter, error) {
	if !letters.Test(tx, id, func(l letter) bool { return l.From == tx.Caller.Name || l.reached(tx.Caller.Name) }) {
		return letter{}, op.NotFound("you have sent or received no mail %.80q; mail.inbox and mail.sent list yours", id)
	}
	l, _ := letters.Get(tx, id)
	return l, nil
}

func (l letter) reached(name string) bool { return slices.Contains(l.recipients(), name) }

// receivedBy leaves out the other recipients.
func (l letter) receivedBy(name string) letter {
	l.Acknowledged = slices.DeleteFunc(slices.Clone(l.Acknowledged), func(r receipt) bool { return r.By != name })
	if slices.Contains(l.WaitingFor, name) {
		l.State, l.WaitingFor = open, []string{name}
	} else {
		l.State, l.WaitingFor = acknowledged, []string{}
	}
	return l
}

var inboxOp = op.Read(op.Spec{
	Name: "mail.inbox",
	Help: "List the mail that you have yet to acknowledge, oldest first.",
	Tier: tiers.Observer, Resource: "mail",
}, inbox)

type inboxInput struct {
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
	State string      `json:"state,omitempty" choices:"open,acknowledged" help:"which mail (default open)"`
	op.Page
}

func inbox(tx *op.Tx, in inboxInput) (op.List[letter], error) {
	if in.State == acknowledged && in.Wait > 0 {
		return op.List[letter]{}, op.Invalid("wait is for new mail; leave out state")
	}
	if err := letterIDs.CheckCursor(in.After); err != nil {
		return op.List[letter]{}, err
	}
	me := tx.Caller.Name
	mine := mailboxes.Find(tx, toKey(me, cmp.Or(in.State, open)), in.After)
	page := op.CollectAs(tx, in.Page, mine, func(l letter) (letter, bool) { return l.receivedBy(me), true })
	if len(page.Items) == 0 {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{inboxTopic(me)}})
	}
	return page, nil
}

var sentOp = op.Read(op.Spec{
	Name: "mail.sent",
	Help: "List the mail that you have sent, and who has acknowledged it.",
	Tier: tiers.Observer, Resource: "mail",
}, sent)

type sentInput struct {
	State string `json:"state,omitempty" choices:"open,acknowledged" help:"only mail in this state"`
	op.Page
}

func sent(tx *op.Tx, in sentInput) (op.List[letter], error) {
	if err := letterIDs.CheckCursor(in.After); err != nil {
		return op.List[letter]{}, err
	}
	me := tx.Caller.Name
	keys := []string{fromKey(me, cmp.Or(in.State, open)), fromKey(me, cmp.Or(in.State, acknowledged))}
	return op.Collect(tx, in.Page, mailboxes.FindAny(tx, keys, in.After), nil), nil
}

var showOp = op.Read(op.Spec{
	Name: "mail.show",
	Help: "Show mail that you sent or received, or wait until it is acknowledged.",
	Tier: tiers.Observer, Resource: "mail:id",
}, show)

type showInput struct {
	ID   string      `json:"id" help:"its id"`
	Wait op.Patience `json:"wait,omitempty" help:"how long to wait while it is open"`
}

func show(tx *op.Tx, in showInput) (letter, error) {
	l, err := findLetter(tx, in.ID)
	if err != nil {
		return l, err
	}
	if l.From != tx.Caller.Name {
		l = l.receivedBy(tx.Caller.Name)
	}
	if l.State == open {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{l.ID}})
	}
	return l, nil
}

func waitingMail(tx *op.Tx, after string) iter.Seq[table.QueueItem] {
	return func(yield func(table.QueueItem) bool) {
		for id, l := range mailboxes.Find(tx, toKey(tx.Caller.Name, open), after) {
			if !yield(table.QueueItem{ID: id, Title: l.Subject, From: l.From, About: l.About}) {
				return
			}
		}
	}
}
