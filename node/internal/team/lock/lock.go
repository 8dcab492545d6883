// Package lock gives agents leases on names and path globs, and refuses those who would overlap them.
package lock

import (
	"iter"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// Feature is the lock operations.
var Feature = op.Feature{Rows: []*op.Row{acquireOp, renewOp, releaseOp, listOp}}

const (
	defaultTTL    = 5 * time.Minute
	maxLocksOfOne = 10_000
)

// Lock is a lease on paths, as callers see it.
type Lock struct {
	ID         string    `json:"id"`
	Fence      uint64    `json:"fence" help:"higher than that of every lock granted before"`
	Holder     string    `json:"holder"`
	Paths      []string  `json:"paths"`
	Shared     bool      `json:"shared"`
	Reason     string    `json:"reason"`
	AcquiredAt time.Time `json:"acquired_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	op.About
}

func find(tx *op.Tx, id string) (record, error) {
	r, ok := locks.Get(tx, id)
	if !ok {
		const causes = "it was released, lapsed over an hour ago, or never was"
		return r, op.NotFound("there is no lock %.80q: %s; lock.list shows those that are held", id, causes)
	}
	return r, nil
}

func (l Lock) globs() []pathglob.Glob {
	globs := make([]pathglob.Glob, len(l.Paths))
	for i, path := range l.Paths {
		globs[i], _ = pathglob.Parse(path) // it was parsed before it was stored
	}
	return globs
}

// saveUnder stores the lock under a new or renewed lease, and returns it.
func (l Lock) saveUnder(tx *op.Tx, lease table.Lease) Lock {
	l.Holder, l.Fence, l.ExpiresAt = lease.Holder, lease.Fence, tx.Wall(lease.Until)
	record{Lock: l, Lease: lease}.save(tx)
	return l
}

// Claim is a lock that is held.
type Claim struct {
	ID    string
	Paths []string
	table.Lease
	op.About
}

// LeasedTo yields the locks that an agent holds, oldest first, after the one given.
func LeasedTo(tx *op.Tx, agent, after string) iter.Seq[Claim] {
	return func(yield func(Claim) bool) {
		for _, r := range table.LeasedTo(tx, locks, agent, after) {
			if !r.Lost && !yield(Claim{r.ID, r.Paths, r.Lease, r.About}) {
				return
			}
		}
	}
}
