package mail

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	// maxUnacknowledged counts for each sender apart, so that none can close an inbox to the others.
	maxUnacknowledged = 1000
	maxRecipients     = 1000
)

var sendOp = op.Write(op.Spec{
	Name: "mail.send",
	Help: "Send mail to an identity, or to each holder of a role. It stays in their inbox until they acknowledge it.",
	Tier: tiers.Contributor, Adds: true, Resource: "mail",
}, send)

type sendInput struct {
	To      op.Name `json:"to" help:"an identity or, if none has that name, a role"`
	Subject string  `json:"subject" max:"1024" help:"what it is about, in a line"`
	Body    string  `json:"body" max:"262144" help:"the message"`
	ReplyTo string  `json:"reply_to,omitempty" help:"the id of mail that you sent or received"`
	op.About
}

func send(tx *op.Tx, in sendInput) (envelope, error) {
	from := tx.Caller.Name
	to, err := recipients(tx, string(in.To))
	if err != nil {
		return envelope{}, err
	}
	if in.ReplyTo != "" {
		earlier, err := findLetter(tx, in.ReplyTo)
		if err != nil {
			return envelope{}, err
		}
		if in.About = in.And(earlier.About); len(in.Subjects) > op.MaxListItems {
			return envelope{}, op.TooLarge("the thread would have more than %d subjects; start another, without reply_to", op.MaxListItems)
		}
	}
	l := letter{envelope{
		ID: letters.NextID(tx), From: from, To: string(in.To), Subject: in.Subject, ReplyTo: in.ReplyTo, At: tx.Time(),
		State: open, WaitingFor: to, Acknowledged: []receipt{}, About: in.About,
	}, in.Body}
	tx.About("mail", l.ID)
	for _, name := range to {
		if mailboxes.Count(tx, table.Only(pairKey(from, name))) >= maxUnacknowledged {
			return envelope{}, op.TooLarge("%s has %d mails from you that it has not acknowledged; wait for that, or use escalation.raise",
				name, maxUnacknowledged)
		}
	}
	letters.Put(tx, l.ID, l)
	return l.envelope, nil
}

func recipients(tx *op.Tx, to string) (names []string, err error) {
	if i, err := identity.Lookup(tx, to); err == nil && i.Tier != tiers.None {
		return []string{to}, nil
	}
	role := contracts.Current(tx).Role(to)
	if role == nil {
		hint := spelling.Hint(cmp.Or(identity.Meant(tx, to), contracts.MeantRole(tx, to)))
		return nil, op.NotFound("there is no identity or role %q; check the spelling and letter case%s", to, hint)
	}
	given := 0
	for holder := range identity.Holders(tx, to) {
		if given++; given > maxRecipients {
			return nil, op.TooLarge("more than %d identities have the role %s; use flag.raise, or write to them by name", maxRecipients, to)
		}
		if holder.IsHuman() || !role.Human {
			names = append(names, holder.Name)
		}
	}
	if names == nil {
		return nil, op.Precondition("nobody holds the role %s now; flag.raise keeps a message for whoever will", to)
	}
	return names, nil
}

var ackOp = op.Write(op.Spec{
	Name: "mail.ack",
	Help: "Acknowledge mail, which takes it out of your inbox and tells its sender.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "mail:id",
}, ack)

type ackInput struct {
	ID string `json:"id" help:"the mail's id"`
}

func ack(tx *op.Tx, in ackInput) (envelope, error) {
	me := tx.Caller.Name
	l, err := findLetter(tx, in.ID)
	switch {
	case err != nil:
		return envelope{}, err
	case !l.reached(me):
		return envelope{}, op.Denied("you sent %s, and only its recipient acknowledges it; mail.show can wait for that", l.ID)
	}
	if i := slices.Index(l.WaitingFor, me); i >= 0 {
		l.WaitingFor, l.Acknowledged = slices.Delete(l.WaitingFor, i, i+1), append(l.Acknowledged, receipt{me, tx.Time()})
		if len(l.WaitingFor) == 0 {
			l.State = acknowledged
		}
		letters.Put(tx, l.ID, l)
	}
	return l.receivedBy(me).envelope, nil
}
