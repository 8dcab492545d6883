package lock

import (
	"crypto/sha256"
	"iter"
	"math"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// A request that waits has a place in one line, and no later request gets a path that it has asked for.
// The line is stored, and not left to the leader's memory, because after a change of leader the
// waiting calls come back in any order, and new ones among them.

const (
	maxWaitersOfOne = 1000
	// returnWithin is how long a place is kept for a call that has to come back to a new leader.
	returnWithin = 5 * time.Second
)

// waiter is a request for a lock, with its place in line if it has one.
type waiter struct {
	Place  uint64    `json:"place"`
	Agent  string    `json:"agent"`
	Paths  []string  `json:"paths"`
	Shared bool      `json:"shared"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	// Absent is set while no call waits for it.
	Absent bool `json:"absent"`
	op.About
}

var (
	places  = table.IDs{Prefix: "waiter_", Counter: "lock.waiter"}
	waiters = table.New[waiter]("lock.waiter")

	waiterPaths = indexPaths(waiters, func(w waiter) indexed { return indexed{modeOf(w.Shared), w.Place, w.Paths} })
	waitersOf   = table.NewIndex(waiters, "agent", func(w waiter) []string { return []string{w.Agent} })
	absent      = table.NewIndex(waiters, "absent", func(w waiter) []string {
		if !w.Absent {
			return nil
		}
		return []string{w.digest()}
	})
)

func init() {
	table.Declare(waiters, table.Spec[waiter]{
		IDs:    places,
		Author: func(w waiter) string { return w.Agent },
		Export: table.Export{Never: "a place in line lasts only as long as its call"},
		Changed: func(tx *op.Tx, was, now *waiter) {
			if now == nil {
				tx.EmitToAll(freedTopic(was.id()))
			}
		},
		IgnoresReplaced: true,
	})
}

// freedTopic wakes the requests that one lock or waiter blocks. A request waits for the first that it finds
// in its way, since it cannot succeed before that has gone. If another blocks it then, it waits for that.
func freedTopic(id string) string { return "lock.freed/" + id }

// wakeWaiters runs when a lock changes. If that frees any of its paths, each of its
// waiters gets a turn, since one that is still refused says nothing of the next.
func wakeWaiters(tx *op.Tx, was, now *record) {
	if was != nil && !was.Lost && (now == nil || now.Lost || len(now.Paths) < len(was.Paths)) {
		tx.EmitToAll(freedTopic(was.ID))
	}
}

func (w waiter) id() string { return places.Format(w.Place) }

// wants is the same for requests that the same locks are in the way of.
func (w waiter) wants() string { return string(modeOf(w.Shared)) + strings.Join(w.Paths, "\x00") }

// digest is the same for a request and its repetition.
func (w waiter) digest() string {
	sum := sha256.Sum256([]byte(w.Agent + "/" + w.wants() + "\n" + w.Reason))
	return string(sum[:16])
}

func (w waiter) areas() []pathglob.Area {
	areas := make([]pathglob.Area, len(w.Paths))
	for i, path := range w.Paths {
		areas[i] = storedArea(path)
	}
	return areas
}

func anyoneWaits(tx *op.Tx) bool {
	for range waiters.Keys(tx, table.All) {
		return true
	}
	return false
}

// placed returns the request as it is stored, if it has a place from an earlier run, or from before a change of leader.
func (w waiter) placed(tx *op.Tx) waiter {
	id := places.Format(tx.Call.Place)
	if tx.Call.Place == 0 {
		if _, found := absent.FirstKey(tx, table.All); !found {
			return w
		}
		id, _ = absent.Lookup(tx, w.digest())
	}
	if stored, found := waiters.GetUnchecked(tx, id); found {
		return stored
	}
	return w
}

// waitFor has the call wait, in its place or in a new one, until a lock or another waiter has gone.
func (w waiter) waitFor(tx *op.Tx, id string, patience op.Patience) {
	tx.Wait(op.Wait{Topics: []string{freedTopic(id)}, For: time.Duration(patience), Join: w.join, Leave: leave})
}

func (w waiter) join(tx *op.Tx) (place uint64) {
	switch {
	case w.Place == 0:
		w.Place = places.Counter.Next(tx)
	case !w.Absent:
		return w.Place
	}
	w.Absent = false
	waiters.PutUntil(tx, w.id(), w, tx.Now().Add(op.MaxWait))
	return w.Place
}

func leave(tx *op.Tx, place uint64) { waiters.Delete(tx.AsServer(), places.Format(place)) }

// awaitReturns gives each waiter a little time to come back to its place.
func awaitReturns(tx *op.Tx) {
	for id, w := range waiters.Scan(tx, table.All) {
		w.Absent = true
		waiters.PutUntil(tx, id, w, tx.Now().Add(returnWithin))
	}
}

// ahead yields those who must be served before a request, among the waiters whose ids pass.
func (c *comparer) ahead(w waiter, areas []pathglob.Area, passes func(id string) bool) iter.Seq2[overlap, waiter] {
	return func(yield func(overlap, waiter) bool) {
		if !anyoneWaits(c.tx) {
			return
		}
		judged := map[string]bool{}
		earlier := func(id string) bool {
			place, _ := places.Parse(id)
			return (w.Place == 0 || place < w.Place) && !judged[id] && passes(id)
		}
		for o := range c.overlaps(waiterPaths, areas, modeOf(w.Shared), earlier) {
			judged[o.id] = true
			if other, _ := waiters.GetUnchecked(c.tx, o.id); !c.mayPass(w.Agent, other) && !yield(o, other) {
				return
			}
		}
	}
}

// mayPass reports whether an agent already had a lock in a waiter's way when that one came. The waiter has
// to wait for the agent in any case, and if the agent could not take the next file of its work, each would wait for the other.
// A lock that is gained by passing gives no such right, so the waiter's turn does come.
func (c *comparer) mayPass(agent string, w waiter) bool {
	if locks.CountLeasedTo(c.tx, agent) == 0 {
		return false
	}
	question := agent + "/" + w.wants()
	earliest, known := c.earliest[question]
	if !known {
		earliest = math.MaxUint64
		for _, r := range c.locksOver(w.areas(), modeOf(w.Shared), func(holder string) bool { return holder == agent }) {
			earliest = min(earliest, r.Place)
		}
		if c.earliest == nil {
			c.earliest = map[string]uint64{}
		}
		c.earliest[question] = earliest
	}
	return earliest < w.Place
}
