package signal

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

// Each signal is in one inbox, that of its audience.
const everyone = "signal.all"

func agentInbox(name string) string { return "signal.to:" + name }
func sessionInbox(id string) string { return "signal.session:" + id }

func (s signal) inbox() string {
	switch {
	case s.To != nil:
		return agentInbox(string(*s.To))
	case s.SessionID != "":
		return sessionInbox(s.SessionID)
	}
	return everyone
}

// topic wakes those who wait for one kind of signal in an inbox, or for any if kind is empty.
func topic(inbox, kind string) string { return inbox + "/" + kind }

func (s signal) topics() []string { return []string{topic(s.inbox(), ""), topic(s.inbox(), s.Type)} }

// byInbox has keys of the form inbox/number/session/type. So receiving
// costs only what the caller's own signals cost, and its filters read no value.
var byInbox = table.NewIndex(signals, "inbox", func(s signal) []string {
	number, _ := ids.Parse(s.ID)
	return []string{position(s.inbox(), number) + s.SessionID + "/" + s.Type}
})

func position(inbox string, number uint64) string { return inbox + "/" + table.Sortable(number) + "/" }

// entry is a key of byInbox, taken apart.
type entry struct {
	inbox           string
	number          uint64
	sessionID, kind string
}

func parseEntry(key string) (e entry) {
	var number string
	e.inbox, key, _ = strings.Cut(key, "/")
	number, key, _ = strings.Cut(key, "/")
	e.sessionID, e.kind, _ = strings.Cut(key, "/")
	e.number, _ = table.ParseSortable(number)
	return e
}

func init() {
	table.Announce("signal", func(tx *op.Tx, key string) (id string, visible bool) {
		e := parseEntry(key)
		if e.inbox == sessionInbox(e.sessionID) {
			return ids.Format(e.number), session.MayEnter(tx, e.sessionID)
		}
		return ids.Format(e.number), e.inbox == everyone || e.inbox == agentInbox(tx.Caller.Name)
	}, byInbox)
}

// query chooses signals: those in some inboxes that follow a number, in the order of sending or its reverse.
type query struct {
	inboxes         []string
	after           uint64
	backward        bool
	sessionID, kind string // empty for any
}

func (q query) topics() (topics []string) {
	for _, inbox := range q.inboxes {
		topics = append(topics, topic(inbox, q.kind))
	}
	return topics
}

// anyAfter reports whether the caller may read a chosen signal that follows a number.
func (q query) anyAfter(tx *op.Tx, number uint64) bool {
	const batch = 100
	q.after = max(q.after, number)
	for id := range q.matches(tx, batch) {
		if signals.MayRead(tx, id) {
			return true
		}
	}
	return false
}

// matches yields each chosen signal's id, as its cursor and its key. It looks for a batch at a time,
// so that a page stays full although the caller may not read some of them.
func (q query) matches(tx *op.Tx, batch int) iter.Seq2[string, string] {
	return func(yield func(cursor, id string) bool) {
		for more := true; more; {
			numbers := q.next(tx, batch)
			for _, n := range numbers {
				if id := ids.Format(n); !yield(id, id) {
					return
				}
				q.after = n
			}
			more = len(numbers) == batch
		}
	}
}

// next returns the numbers of the first chosen signals, up to a limit.
func (q query) next(tx *op.Tx, limit int) (numbers []uint64) {
	for _, inbox := range q.inboxes {
		enough := len(numbers) + limit
		for key := range q.entries(tx, inbox) {
			if e := parseEntry(key); (q.kind == "" || q.kind == e.kind) && (q.sessionID == "" || q.sessionID == e.sessionID) {
				if numbers = append(numbers, e.number); len(numbers) == enough {
					break
				}
			}
		}
	}
	if slices.Sort(numbers); q.backward {
		slices.Reverse(numbers)
	}
	return numbers[:min(len(numbers), limit)]
}

func (q query) entries(tx *op.Tx, inbox string) iter.Seq2[string, string] {
	span := table.Prefix(inbox + "/")
	if !q.backward {
		span.From = position(inbox, q.after+1)
		return byInbox.Entries(tx, span)
	}
	if q.after > 0 {
		span.To = position(inbox, q.after)
	}
	return byInbox.EntriesBackward(tx, span)
}
