package lock

import (
	"cmp"
	"fmt"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/pathglob"
)

var acquireOp = op.Write(op.Spec{
	Name: "lock.acquire",
	Help: "Lock files, folders, globs or other names, all or none.",
	Tier: tiers.Contributor, Adds: true, Resource: "lock",
}, acquire)

type acquireInput struct {
	Paths  []string    `json:"paths" items:"100" help:"from the repository's root, such as src/auth or **/*.go"`
	Task   string      `json:"task,omitempty" max:"128" help:"a task of yours, with which it ends"`
	TTL    op.TTL      `json:"ttl,omitempty" help:"how long it lasts unless renewed (default 5m, or as its task)"`
	Shared bool        `json:"shared,omitempty" help:"let other shared locks overlap it"`
	Wait   op.Patience `json:"wait,omitempty" help:"how long to wait for the paths to be free"`
	Reason string      `json:"reason,omitempty" max:"1024" help:"what it is for, shown to those it holds up"`
	op.About
}

func acquire(tx *op.Tx, in acquireInput) (Lock, error) {
	areas, err := parseRequested(tx, in.Paths)
	switch {
	case err != nil:
		return Lock{}, err
	case len(areas) == 0:
		return Lock{}, op.Invalid("lock.acquire needs at least one path: a name, or a glob such as src/**")
	case locks.CountLeasedTo(tx, tx.Caller.Name) >= maxLocksOfOne:
		const route = "release some, or cover many paths with a glob"
		return Lock{}, op.TooLarge("%s holds %d locks, which is the limit; %s", tx.Caller.Name, maxLocksOfOne, route)
	}
	r := record{Lock: Lock{Shared: in.Shared, Reason: in.Reason, AcquiredAt: tx.Time(), About: in.About}}
	for _, a := range areas {
		r.Paths = append(r.Paths, a.String())
	}
	if in.Task != "" {
		if err := r.tie(tx, in.Task, in.TTL == 0); err != nil {
			return Lock{}, err
		}
	}
	w := waiter{Agent: tx.Caller.Name, Paths: r.Paths, Shared: r.Shared, Reason: r.Reason, Since: tx.Time(), About: r.About}.placed(tx)
	if err := w.checkTurn(tx, areas, in.Wait); err != nil {
		return Lock{}, err
	}

	if r.Place = cmp.Or(w.Place, places.Counter.Last(tx)); w.Place != 0 {
		leave(tx, w.Place)
	}
	lease := table.Grant(tx, ids.Counter, in.TTL.Or(defaultTTL))
	if r.Follows {
		lease.Length, lease.Until = r.Lease.Length, r.Lease.Until
	}
	r.ID = ids.Format(lease.Fence)
	tx.About("lock", r.ID)
	return r.saveUnder(tx, lease), nil
}

// checkTurn refuses a request that a lock or an earlier waiter is in the way of, and has it wait if it can.
func (w waiter) checkTurn(tx *op.Tx, areas []pathglob.Area, patience op.Patience) error {
	c := &comparer{tx: tx}
	o, blocked := c.obstacle(w, areas)
	if c.err != nil || !blocked {
		return c.err
	}
	if w.Place == 0 {
		if cycle := deadlock(tx, w); cycle != "" {
			return op.Conflict("%s; %s", o.what, cycle)
		}
		if patience > 0 && waitersOf.Count(tx, table.Only(w.Agent)) >= maxWaitersOfOne {
			return op.TooLarge("%s; %s has %d requests waiting, which is the limit", o.what, w.Agent, maxWaitersOfOne)
		}
	}
	w.waitFor(tx, o.id, patience)
	return op.Conflict("%s; %s", o.what, o.route)
}

// obstacle is a lock or a waiter, with what the caller may be told of it.
type obstacle struct{ id, what, route string }

const waitRoute = "wait for it with `wait`"

func (c *comparer) obstacle(w waiter, areas []pathglob.Area) (_ obstacle, found bool) {
	for o := range c.locksOver(areas, modeOf(w.Shared), anyRecord) {
		return o.asLock(c.tx), true
	}
	for o := range c.ahead(w, areas, anyRecord) {
		return o.asWaiter(c.tx), true
	}
	return obstacle{}, false
}

func (o overlap) hidden() obstacle { return obstacle{o.id, o.wanted + " is locked", waitRoute} }

func (o overlap) asLock(tx *op.Tx) obstacle {
	if !locks.MayRead(tx, o.id) {
		return o.hidden()
	}
	tx.About("lock", o.id)
	r, _ := locks.Get(tx, o.id)
	holds, reason, route := "holds", "", waitRoute+", or ask "+r.Holder+" to release it"
	if r.Shared {
		holds = "shares"
	}
	if r.Reason != "" {
		reason = fmt.Sprintf(", %q", r.Reason)
	}
	if r.Holder == tx.Caller.Name {
		route = "your own locks exclude you too, so renew or release that one, or " + waitRoute
	}
	left := between(tx.Now(), r.Lease.Until)
	return obstacle{o.id, fmt.Sprintf("%s is locked: %s %s %s (%s%s, %v left)", o.wanted, r.Holder, holds, o.held, r.ID, reason, left), route}
}

func (o overlap) asWaiter(tx *op.Tx) obstacle {
	w, readable := waiters.Visit(tx, o.id)
	if !readable {
		return o.hidden()
	}
	waited := between(tx.Instant(w.Since), tx.Now())
	what := fmt.Sprintf("%s is locked for %s, who is ahead of you and has waited %v for %s", o.wanted, w.Agent, waited, o.held)
	return obstacle{o.id, what, "take your turn with `wait`"}
}

// between is the time from one instant to another, as exact as a person needs it.
func between(from, to op.Instant) time.Duration {
	d := time.Duration(to-from) * time.Millisecond
	if d > time.Second {
		return d.Round(time.Second)
	}
	return d
}
