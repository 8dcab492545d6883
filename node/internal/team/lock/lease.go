package lock

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// stillHeld says how the lock was lost, if it was.
func (r record) stillHeld(tx *op.Tx) error {
	const route = "others may have used its paths since, so check them, and take a new lock with lock.acquire"
	switch {
	case r.BrokenBy != "":
		return op.Conflict("%s was broken by %s %v ago (%q); %s", r.ID, r.BrokenBy, between(r.Until, tx.Now()), r.Because, route)
	case r.Until <= tx.Now():
		return op.Conflict("%s lapsed %v ago; %s", r.ID, between(r.Until, tx.Now()), route)
	}
	return nil
}

var renewOp = op.Write(op.Spec{
	Name: "lock.renew",
	Help: "Keep a lock of yours for longer.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "lock:id",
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
	return r.hold(tx, in.TTL.Or(r.Length)), nil
}

var releaseOp = op.Write(op.Spec{
	Name: "lock.release",
	Help: "Release a lock of yours or, as a steward, break another's.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "lock:id",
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
		return released{}, op.Denied("%s is %s's, and only its holder releases a lock; wait for it, or ask a steward to break it", r.ID, r.Holder)
	case breaking && strings.TrimSpace(in.Reason) == "":
		return released{}, op.Denied("%s is %s's; to break it, give a reason, which its holder is told", r.ID, r.Holder)
	}
	if err := r.stillHeld(tx); err != nil {
		return released{}, err
	}

	r.free(tx)
	if breaking {
		r.BrokenBy, r.Because, r.Until = tx.Caller.Name, in.Reason, tx.Now()
		records.PutUntil(tx, keyOf(r.Fence), r, r.Until.Add(remembered))
		tx.Touch("identity", r.Holder)
	} else {
		records.Delete(tx, keyOf(r.Fence))
	}
	return released{ID: r.ID, Holder: r.Holder, Paths: r.Paths, Broken: breaking}, nil
}
