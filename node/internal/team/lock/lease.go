package lock

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// stillHeld says how the lock was lost, if it was.
func (r record) stillHeld(tx *op.Tx) error {
	const route = "check them, and take a new lock with lock.acquire"
	const used = "others may have used its paths since, so " + route
	switch ago := between(r.Lease.Until, tx.Now()); {
	case r.BrokenBy != "":
		return op.Conflict("%s was broken by %s %v ago (%q); %s", r.ID, r.BrokenBy, ago, r.Because, used)
	case r.Finished:
		return op.Conflict("%s ended with its task %v ago; %s", r.ID, ago, used)
	case r.Lost:
		return op.Conflict("%s lapsed %v ago; others may have used its paths since the lease lapsed, so %s", r.ID, ago, route)
	}
	return nil
}

var renewOp = op.Write(op.Spec{
	Name: "lock.renew",
	Help: "Keep a lock of yours for longer.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "lock:id",
}, renew)

type renewInput struct {
	ID  string `json:"id" max:"128" help:"the lock"`
	TTL op.TTL `json:"ttl,omitempty" help:"how long it lasts from now (default: as long as before)"`
}

func renew(tx *op.Tx, in renewInput) (Lock, error) {
	r, err := find(tx, in.ID)
	if err != nil {
		return Lock{}, err
	}
	if r.Holder != tx.Caller.Name {
		return Lock{}, op.Denied("%s is %s's, and only its holder renews a lock; take your own with lock.acquire", r.ID, r.Holder)
	}
	if err := r.stillHeld(tx); err != nil {
		return Lock{}, err
	}
	if r.Follows = r.Follows && in.TTL == 0; !r.Follows {
		r.Lease.Renew(tx, time.Duration(in.TTL))
	}
	return r.saveUnder(tx, r.Lease), nil
}
