package lock

import (
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// remembered is how long a holder can still learn how its lock was lost.
const remembered = time.Hour

// record is a lock that is held, or was lately lost.
type record struct {
	Lock
	Lease table.Lease `json:"-" cbor:"lease"`
	// Lost is set once the lock has lapsed or been broken. Lease.Until then says when that was.
	Lost     bool   `json:"-" cbor:"lost,omitempty"`
	BrokenBy string `json:"broken_by,omitempty"`
	Because  string `json:"because,omitempty"`

	// Place is where it stood in line, or the last place that was given out before it.
	Place uint64 `json:"-" cbor:"place,omitempty"`
	// TaskFence is that of the attempt with which it ends. If it Follows, it has that attempt's deadline.
	TaskFence uint64 `json:"-" cbor:"task_fence,omitempty"`
	Follows   bool   `json:"-" cbor:"follows,omitempty"`
	// Finished says that it is lost because that attempt ended, and not by a lapse.
	Finished bool `json:"-" cbor:"finished,omitempty"`
	// Classes is set on a lock that was granted when every bracket in a path was a class.
	Classes bool `json:"-" cbor:"classes,omitempty"`
}

var (
	// A lock's number is also its fence. An import moves the counter on, since a resource may remember the highest that it has seen.
	ids   = table.IDs{Prefix: "lock_", Counter: "lock"}
	locks = table.New[record]("lock")

	held = table.NewIndex(locks, "held", func(r record) []string {
		if r.Lost {
			return nil
		}
		return []string{""}
	})
	lockPaths = indexPaths(locks, record.indexed)
	// own finds a holder's locks, held or lost, by their paths.
	own = table.NewIndex(locks, "own", func(r record) (keys []string) {
		for _, path := range r.Paths {
			keys = append(keys, ownKey(r.Holder, pathglob.Key(path)))
		}
		return keys
	})
)

func ownKey(holder, pathKey string) string { return holder + "/" + pathKey }

// holderOf reads no record.
func holderOf(tx *op.Tx, id string) string {
	for key := range own.KeysOf(tx, id) {
		holder, _, _ := strings.Cut(key, "/")
		return holder
	}
	return ""
}

func (r record) indexed() indexed {
	x := indexed{mode: modeOf(r.Shared), number: r.Fence}
	if r.Lost {
		return x
	}
	for _, path := range r.Paths {
		if r.Classes {
			path = classesMark + path
		}
		x.paths = append(x.paths, path)
	}
	return x
}

// exported is a lock as an export shows it.
type exported struct {
	record
	Length time.Duration `json:"length"`
	Until  op.Instant    `json:"until"`
}

func init() {
	table.Declare(locks, table.Spec[record]{
		Kind: "locks", Transient: true,
		IDs:        ids,
		Author:     func(r record) string { return r.Holder },
		Labels:     record.breaker,
		Text:       func(r record) []string { return []string{r.Reason, r.Because} },
		Overwrites: losesPaths,
		Lease:      record.currentLease,
		Lapse:      func(_ *op.Tx, r *record) { r.Lost = true },
		Changed:    wakeWaiters,
		Export:     table.Export{Lapses: true},
	})
	table.ExportAs(locks, table.Form[exported]{
		Key: func(e exported) string { return e.ID },
		Get: func(tx *op.Tx, id string) (exported, bool) {
			r, found := locks.Get(tx, id)
			return exported{r, r.Lease.Length, r.Lease.Until}, found
		},
	})
	table.AnnounceWhile("lock", table.ByKey, held)
}

// losesPaths counts the loss of a lock too, since it will then expire.
func losesPaths(was, now record) bool {
	return now.Lost && !was.Lost || len(now.Paths) < len(was.Paths)
}

func (r record) breaker() []op.Label {
	if r.BrokenBy == "" {
		return nil
	}
	return []op.Label{op.AuthorLabel(r.BrokenBy)}
}

func (r record) currentLease() table.Lease {
	if r.Lost {
		return table.Lease{}
	}
	return r.Lease
}

func (r record) save(tx *op.Tx) { locks.PutUntil(tx, r.ID, r, r.Lease.Until.Add(remembered)) }
