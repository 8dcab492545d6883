// Package signal carries short-lived, ordered messages between agents.
package signal

import (
	"encoding/json"
	"strconv"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is the signal operations.
var Feature = op.Feature{Rows: []*op.Row{sendOp, receiveOp}}

const defaultTTL = 5 * time.Minute

type envelope struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	From      string    `json:"from"`
	To        *op.Name  `json:"to"` // null for everyone, or everyone in the session
	Session   string    `json:"session,omitempty"`
	SessionID string    `json:"session_id,omitempty"`
	At        time.Time `json:"at"`
	op.About
}

type signal struct {
	envelope
	Data json.RawMessage `json:"data"`
}

var sendOp = op.Write(op.Spec{
	Name: "signal.send",
	Help: "Send a signal to one agent, to a session, or to everyone.",
	Tier: tiers.Contributor, Adds: true, Resource: "signal:type",
}, send)

type sendInput struct {
	Type    string          `json:"type" max:"256" help:"what kind of signal it is"`
	Data    json.RawMessage `json:"data,omitempty" help:"what it carries"`
	To      op.Name         `json:"to,omitempty" help:"the one agent that receives it"`
	Session string          `json:"session,omitempty" help:"the session that it belongs to, by name or id"`
	TTL     op.TTL          `json:"ttl,omitempty" help:"how long it can be received (default 5m)"`
	op.About
}

type sent struct {
	envelope
	Notice string `json:"notice,omitempty" help:"says that no identity has the name in to"`
}

func send(tx *op.Tx, in sendInput) (sent, error) {
	s := signal{envelope{ID: ids.Next(tx), Type: in.Type, From: tx.Caller.Name, At: tx.Time(), About: in.About}, in.Data}
	if in.Session != "" {
		within, err := session.Enter(tx, in.Session)
		if err != nil {
			return sent{}, err
		}
		if in.To != "" && !within.Admits(string(in.To)) {
			return sent{}, op.Denied("the session %s is private, and %s is not in it; add them with session.add", within.Name, in.To)
		}
		s.Session, s.SessionID, s.About = within.Name, within.ID, in.And(within.About)
	}
	if in.To != "" {
		s.To = &in.To
	}
	tx.About("signal", in.Type)
	signals.PutUntil(tx, s.ID, s, tx.Now().Add(in.TTL.Or(defaultTTL)))
	for _, topic := range s.topics() {
		tx.Emit(topic, nil)
	}
	return sent{s.envelope, identity.Notice(tx, string(in.To))}, nil
}

var receiveOp = op.Read(op.Spec{
	Name: "signal.receive",
	Help: "Read, in order, the signals for you, your sessions and everyone. Reading does not remove them.",
	Tier: tiers.Observer, Resource: "signal:type",
}, receive)

type receiveInput struct {
	Type    string      `json:"type,omitempty" help:"only this kind of signal"`
	Session string      `json:"session,omitempty" help:"only this session's signals"`
	Wait    op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
	Newest  bool        `json:"newest,omitempty" help:"list the newest first; next then leads to older ones"`
	op.Page
}

func receive(tx *op.Tx, in receiveInput) (page op.List[signal], err error) {
	if in.Newest && in.Wait != 0 {
		return page, op.Invalid("newest looks back, so there is nothing to wait for; leave out one of the two")
	}
	q := query{inboxes: []string{agentInbox(tx.Caller.Name)}, backward: in.Newest, kind: in.Type}
	if in.After != "" {
		if q.after, err = strconv.ParseUint(in.After, 10, 63); err != nil {
			return page, op.Invalid("after must be the next of an earlier result, or a signal's id")
		}
	}
	if in.Session != "" {
		within, err := session.Enter(tx, in.Session)
		if err != nil {
			return page, err
		}
		q.inboxes, q.sessionID = append(q.inboxes, sessionInbox(within.ID)), within.ID
	} else {
		q.inboxes = append(q.inboxes, everyone)
		for _, id := range session.Joined(tx) {
			q.inboxes = append(q.inboxes, sessionInbox(id))
		}
	}

	last := ids.Counter.Last(tx)
	page.Items = []signal{}
	// Whatever is found is looked for from the start, since the caller's rights may only just have changed.
	if tx.Call.Place == 0 || q.anyAfter(tx, tx.Call.Place) {
		page = op.Collect(tx, in.Page, signals.Follow(tx, q.matches(tx, in.Size()+1)), nil)
	}
	if page.Next == "" && !in.Newest { // everything so far has been looked at
		page.Next = ids.Format(max(last, q.after))
	}
	if len(page.Items) == 0 {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: append(q.topics(), session.JoinTopic(tx.Caller.Name)), Place: last})
	}
	return page, nil
}
