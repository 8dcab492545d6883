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
	l, found := letters.Look(tx, id)
	if !found || l.From != tx.Caller.Name && !l.reached(tx.Caller.Name) {
		return letter{}, op.NotFound("you have sent or received no mail %.80q; mail.inbox and mail.sent list yours", id)
	}
	tx.Inherit(l.Labels()...)
	return l, nil
}

func (l letter) reached(name string) bool {
	own := l.receivedBy(name)
	return len(own.WaitingFor)+len(own.Acknowledged) > 0
}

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
	mine := inboxShelf(tx.Caller.Name, cmp.Or(in.State, open))
	page, err := letters.page(tx, in.Page, mine)
	for i, l := range page.Items {
		page.Items[i] = l.receivedBy(tx.Caller.Name)
	}
	if err == nil && len(page.Items) == 0 {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{mine}})
	}
	return page, err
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
	me := tx.Caller.Name
	return letters.page(tx, in.Page, sentShelf(me, cmp.Or(in.State, open)), sentShelf(me, cmp.Or(in.State, acknowledged)))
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
		for id, l := range letters.browse(tx, after, inboxShelf(tx.Caller.Name, open)) {
			if !yield(table.QueueItem{ID: id, Title: l.Subject, From: l.From, About: l.About}) {
				return
			}
			tx.Inherit(l.With()...)
		}
	}
}
