// Package signal carries short-lived, ordered messages between agents.
package signal

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is the signal operations.
var Feature = op.Feature{
	Rows:    []*op.Row{sendOp, receiveOp},
	Feeds:   []*op.Feed{op.NewFeed("signal", announced, signals)},
	Keepers: []*op.Keeper{op.Keep(signals, "signals", op.Care[signal]{})},
	Cargo:   cargo,
}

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

func (s signal) Labels() []op.Label {
	if s.SessionID == "" {
		return s.With(op.AuthorLabel(s.From))
	}
	return s.With(op.AuthorLabel(s.From), op.SessionLabel(s.SessionID))
}

// A signal is stored once, in the inbox of its audience, as inbox/number/session/type.
// So receiving costs what the caller's own signals cost, and filters read no value.
// An inbox's name is also the topic that wakes its readers.
var (
	signals = table.New[signal]("signal")
	numbers = table.Counter("signal")
)

const everyone = "signal.all"

func agentInbox(name string) string { return "signal.to:" + name }
func sessionInbox(id string) string { return "signal.session:" + id }

func position(inbox string, number uint64) string { return fmt.Sprintf("%s/%020d/", inbox, number) }

func announced(tx *op.Tx, key string) (id string, visible bool) {
	parts := strings.SplitN(key, "/", 4)
	inbox, number, sessionID := parts[0], parts[1], parts[2]
	visible = inbox == everyone || inbox == agentInbox(tx.Caller.Name) || inbox == sessionInbox(sessionID) && session.MayEnter(tx, sessionID)
	return strings.TrimLeft(number, "0"), visible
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

func send(tx *op.Tx, in sendInput) (envelope, error) {
	number, inbox := numbers.Next(tx), everyone
	s := signal{envelope{ID: strconv.FormatUint(number, 10), Type: in.Type, From: tx.Caller.Name, At: tx.Time(), About: in.About}, in.Data}
	if in.Session != "" {
		within, err := session.Enter(tx, in.Session)
		if err != nil {
			return envelope{}, err
		}
		if in.To != "" && !within.Admits(string(in.To)) {
			return envelope{}, op.Denied("the session %s is private, and %s is not in it; add them with session.add", within.Name, in.To)
		}
		s.Session, s.SessionID, s.About, inbox = within.Name, within.ID, in.And(within.About), sessionInbox(within.ID)
	}
	if in.To != "" {
		s.To, inbox = &in.To, agentInbox(string(in.To))
	}
	tx.About("signal", in.Type)
	signals.PutUntil(tx, position(inbox, number)+s.SessionID+"/"+in.Type, s, tx.Now().Add(in.TTL.Or(defaultTTL)))
	tx.Emit(inbox, nil)
	return s.envelope, nil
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
	var after uint64
	if in.After != "" {
		if after, err = strconv.ParseUint(in.After, 10, 63); err != nil {
			return page, op.Invalid("after must be the next of an earlier result, or a signal's id")
		}
	}
	inboxes, sessionID := []string{agentInbox(tx.Caller.Name)}, ""
	if in.Session != "" {
		within, err := session.Enter(tx, in.Session)
		if err != nil {
			return page, err
		}
		inboxes, sessionID = append(inboxes, sessionInbox(within.ID)), within.ID
	} else {
		inboxes = append(inboxes, everyone)
		for _, id := range session.Joined(tx) {
			inboxes = append(inboxes, sessionInbox(id))
		}
	}

	found := gather(tx, inboxes, after, in.Newest, in.Size()+1, func(f finding) bool {
		return (in.Type == "" || in.Type == f.kind) && (sessionID == "" || sessionID == f.sessionID)
	})
	page = op.Collect(tx, in.Page, signals.Follow(tx, func(yield func(id, key string) bool) {
		for _, f := range found {
			if !yield(strings.TrimLeft(f.number, "0"), f.key) {
				return
			}
		}
	}), nil)
	if page.Next == "" && !in.Newest { // everything so far has been looked at
		page.Next = strconv.FormatUint(max(numbers.Last(tx), after), 10)
	}
	if len(page.Items) == 0 {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: append(inboxes, session.JoinTopic(tx.Caller.Name))})
	}
	return page, nil
}

type finding struct{ key, number, sessionID, kind string }

// gather returns the next few wanted signals of each inbox, in the order of sending or its reverse.
func gather(tx *op.Tx, inboxes []string, after uint64, backward bool, few int, wanted func(finding) bool) (found []finding) {
	for _, inbox := range inboxes {
		enough := len(found) + few
		for key := range following(tx, inbox, after, backward) {
			parts := strings.SplitN(key, "/", 4)
			if f := (finding{key, parts[1], parts[2], parts[3]}); wanted(f) {
				if found = append(found, f); len(found) == enough {
					break
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b finding) int { return strings.Compare(a.number, b.number) })
	if backward {
		slices.Reverse(found)
	}
	return found
}

func following(tx *op.Tx, inbox string, after uint64, backward bool) iter.Seq[string] {
	span := table.Prefix(inbox + "/")
	if !backward {
		span.From = position(inbox, after+1)
		return signals.Keys(tx, span)
	}
	if after > 0 {
		span.To = position(inbox, after)
	}
	return signals.KeysBackward(tx, span)
}
