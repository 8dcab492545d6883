package lock

import (
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// stillHeld says how the lock was lost, if it was.
func (r record) stillHeld(tx *op.Tx) error {
	const route = "others may have used its paths since, so check them, and take a new lock with lock.acquire"
	switch ago := between(r.Lease.Until, tx.Now()); {
	case r.BrokenBy != "":
		return op.Conflict("%s was broken by %s %v ago (%q); %s", r.ID, r.BrokenBy, ago, r.Because, route)
	case r.Lost:
		return op.Conflict("%s lapsed %v ago; %s", r.ID, ago, route)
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
	r.Lease.Renew(tx, time.Duration(in.TTL))
	return r.saveUnder(tx, r.Lease), nil
}

var releaseOp = op.Write(op.Spec{
	Name: "lock.release",
	Help: "Release a lock of yours or, as a steward, break another's.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "lock:id",
}, release)

type releaseInput struct {
	ID     string `json:"id" max:"128" help:"the lock"`
	Reason string `json:"reason,omitempty" max:"1024" help:"why you break another's lock, which its holder is told"`
}

type released struct {
	ID     string   `json:"id"`
	Holder string   `json:"holder"`
	Paths  []string `json:"paths"`
	Broken bool     `json:"broken" help:"whether it was taken from another"`
}

func release(tx *op.Tx, in releaseInput) (released, error) {
	r, err := find(tx, in.ID)
	if err != nil {
		return released{}, err
	}
	breaking := r.Holder != tx.Caller.Name
	switch {
	case breaking && tx.Caller.Tier < tiers.Steward:
		return released{}, op.Denied("%s is %s's, and only its holder releases a lock; "+
			"wait for it, or ask a steward to break it", r.ID, r.Holder)
	case breaking && strings.TrimSpace(in.Reason) == "":
		return released{}, op.Denied("%s is %s's; to break it, give a reason, which its holder is told", r.ID, r.Holder)
	}
	if err := r.stillHeld(tx); err != nil {
		return released{}, err
	}

	if breaking {
		r.Lost, r.Lease.Until = true, tx.Now()
		r.BrokenBy, r.Because = tx.Caller.Name, in.Reason
		r.save(tx)
		tx.Touch("identity", r.Holder)
	} else {
		locks.Delete(tx, r.ID)
	}
	return released{ID: r.ID, Holder: r.Holder, Paths: r.Paths, Broken: breaking}, nil
}
