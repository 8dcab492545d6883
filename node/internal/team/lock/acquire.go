package lock

import (
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/pathglob"
)

var acquireOp = op.Write(op.Spec{
	Name: "lock.acquire",
	Help: "Lock names or path globs, all or none.",
	Tier: tiers.Contributor, Adds: true, Resource: "lock",
}, acquire)

type acquireInput struct {
	Paths  []string    `json:"paths" items:"100" help:"names, or globs such as src/**"`
	TTL    op.TTL      `json:"ttl,omitempty" help:"how long it lasts unless it is renewed (default 5m)"`
	Shared bool        `json:"shared,omitempty" help:"let other shared locks overlap it"`
	Wait   op.Patience `json:"wait,omitempty" help:"how long to wait for the paths to be free"`
	Reason string      `json:"reason,omitempty" max:"1024" help:"what it is for, shown to those it holds up"`
	op.About
}

func acquire(tx *op.Tx, in acquireInput) (Lock, error) {
	l := Lock{Shared: in.Shared, Reason: in.Reason, AcquiredAt: tx.Time(), About: in.About}
	var globs []pathglob.Glob
	for _, path := range in.Paths {
		g, err := pathglob.Parse(path)
		if err != nil {
			return Lock{}, op.Invalid("the path %v", err)
		}
		if !slices.Contains(l.Paths, g.String()) {
			l.Paths, globs = append(l.Paths, g.String()), append(globs, g)
		}
	}
	if len(globs) == 0 {
		return Lock{}, op.Invalid("lock.acquire needs at least one path: a name, or a glob such as src/**")
	}
	if locks.CountLeasedTo(tx, tx.Caller.Name) >= maxLocksOfOne {
		const route = "release some, or cover many paths with a glob"
		return Lock{}, op.TooLarge("%s holds %d locks, which is the limit; %s", tx.Caller.Name, maxLocksOfOne, route)
	}

	for o, err := range overlaps(tx, globs, l.mode().excludes()) {
		if err != nil {
			return Lock{}, err
		}
		// A lock blocks even those who may not read it. One that has only just lapsed is still in the index.
		if blocker, _ := locks.GetUnchecked(tx, o.id); !blocker.Lost {
			tx.Wait(op.Wait{Topics: []string{freedTopic(o.id)}, For: time.Duration(in.Wait)})
			return Lock{}, o.refusal(tx)
		}
	}

	lease := table.Grant(tx, ids.Counter, in.TTL.Or(defaultTTL))
	l.ID = ids.Format(lease.Fence)
	tx.About("lock", l.ID)
	return l.saveUnder(tx, lease), nil
}

func (o overlap) refusal(tx *op.Tx) error {
	if !locks.MayRead(tx, o.id) {
		return op.Conflict("%s is locked; wait for it with `wait`", o.wanted)
	}
	tx.About("lock", o.id)
	r, _ := locks.Get(tx, o.id)
	holds, reason, route := "holds", "", "wait for it with `wait`, or ask "+r.Holder+" to release it"
	if r.Shared {
		holds = "shares"
	}
	if r.Reason != "" {
		reason = fmt.Sprintf(", %q", r.Reason)
	}
	if r.Holder == tx.Caller.Name {
		route = "your own locks exclude you too, so renew or release that one, or wait for it with `wait`"
	}
	left := between(tx.Now(), r.Lease.Until)
	return op.Conflict("%s is locked: %s %s %s (%s%s, %v left); %s", o.wanted, r.Holder, holds, o.held, r.ID, reason, left, route)
}

// between is the time from one instant to another, as exact as a person needs it.
func between(from, to op.Instant) time.Duration {
	d := time.Duration(to-from) * time.Millisecond
	if d > time.Second {
		return d.Round(time.Second)
	}
	return d
}
