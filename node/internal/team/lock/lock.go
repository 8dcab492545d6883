// Package lock gives agents leases on names and path globs, and refuses those who would overlap them.
package lock

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// Feature is the lock operations.
var Feature = op.Feature{
	Rows:    []*op.Row{acquireOp, renewOp, releaseOp, listOp},
	Timers:  []*table.Timer{lapsing},
	Feeds:   []*op.Feed{op.NewFeed("lock", announced, held)},
	Keepers: keepers,
	Cargo:   cargo,
}

const (
	defaultTTL    = 5 * time.Minute
	maxLocksOfOne = 10_000
	// remembered is how long a holder can still learn how its lock was lost.
	remembered = time.Hour
)

// Lock is a hold on paths, as callers see it.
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

// record is a lock that is held, or was lately lost.
type record struct {
	Lock
	Length   time.Duration `json:"length"`
	Until    op.Instant    `json:"until"`
	BrokenBy string        `json:"broken_by,omitempty"`
	Because  string        `json:"because,omitempty"`
}

func (r record) Labels() []op.Label {
	if r.BrokenBy != "" {
		return r.With(op.AuthorLabel(r.Holder), op.AuthorLabel(r.BrokenBy))
	}
	return r.With(op.AuthorLabel(r.Holder))
}

var (
	fences  = table.Counter("lock")
	records = table.New[record]("lock") // by key

	// These expire with the lease, and point to a record.
	held     = table.New[string]("lock.held")   // by key
	byHolder = table.New[string]("lock.holder") // by holder/key

	lapsing = table.NewTimer("lock.lapse", func(tx *op.Tx, key string) {
		if r, ok := records.Get(tx, key); ok {
			announceFree(tx, r.globs())
		}
	})
)

var keepers = []*op.Keeper{
	op.Keep(records, "locks", op.Care[record]{Fleeting: true, Remove: func(tx *op.Tx, key string, r record) {
		r.free(tx)
		records.Delete(tx, key)
	}}),
	op.Keep(claims, "", op.Care[claim]{}),
}

const idPrefix = "lock_"

// keyOf sorts locks in the order in which they were granted.
func keyOf(fence uint64) string { return fmt.Sprintf("%016x", fence) }

func announced(_ *op.Tx, key string) (id string, visible bool) {
	fence, err := strconv.ParseUint(key, 16, 64)
	return idPrefix + strconv.FormatUint(fence, 10), err == nil
}

func find(tx *op.Tx, id string) (record, error) {
	fence, _ := strconv.ParseUint(strings.TrimPrefix(id, idPrefix), 10, 64) // no lock has zero
	r, ok := records.Get(tx, keyOf(fence))
	if !ok || r.ID != id {
		return r, op.NotFound("there is no lock %.80q: it was released, lapsed over an hour ago, or never was; lock.list shows those that are held", id)
	}
	return r, nil
}

func (r record) globs() []pathglob.Glob {
	globs := make([]pathglob.Glob, len(r.Paths))
	for i, path := range r.Paths {
		globs[i], _ = pathglob.Parse(path) // it was parsed before it was stored
	}
	return globs
}

// hold makes the lock last for length from now.
func (r record) hold(tx *op.Tx, length time.Duration) Lock {
	key := keyOf(r.Fence)
	r.Length, r.Until = length, tx.Now().Add(length)
	r.ExpiresAt = tx.Wall(r.Until)
	records.PutUntil(tx, key, r, r.Until.Add(remembered))
	held.PutUntil(tx, key, key, r.Until)
	byHolder.PutUntil(tx, r.Holder+"/"+key, key, r.Until)
	for _, g := range r.globs() {
		claims.PutUntil(tx, r.claimKey(g), claim{r.Labels()}, r.Until)
	}
	lapsing.Set(tx, key, r.Until)
	return r.Lock
}

// free undoes hold, but for the record.
func (r record) free(tx *op.Tx) {
	key, globs := keyOf(r.Fence), r.globs()
	held.Delete(tx, key)
	byHolder.Delete(tx, r.Holder+"/"+key)
	for _, g := range globs {
		claims.Delete(tx, r.claimKey(g))
	}
	lapsing.Cancel(tx, key)
	announceFree(tx, globs)
}

// Lease is a lock that is held.
type Lease struct {
	ID, Holder string
	Paths      []string
	Length     time.Duration
	ExpiresAt  time.Time
}

// HeldBy yields the locks that an agent holds, oldest first.
func HeldBy(tx *op.Tx, agent string) iter.Seq[Lease] {
	return func(yield func(Lease) bool) {
		for _, r := range records.Follow(tx, byHolder.Scan(tx, table.Prefix(agent+"/"))) {
			tx.Inherit(r.Labels()...)
			if !yield(Lease{ID: r.ID, Holder: r.Holder, Paths: r.Paths, Length: r.Length, ExpiresAt: tx.Wall(r.Until)}) {
				return
			}
		}
	}
}
