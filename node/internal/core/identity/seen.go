package identity

import (
	"sync"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// When an identity was last seen is learnt from its audit records, so it costs no write of its own.
// The time is stored along with those records, but only when the stored one has grown stale.
const (
	seenStaleAfter = 10 * time.Second
	seenKept       = 30 * 24 * time.Hour
	maxSeenHere    = 4096
)

var (
	// seen has a record for each name, whose tag is a wall time in milliseconds.
	seen = table.NewSpace("identity.seen")
	// seenHere has the exact times of the calls that this member ran, also before their records are committed.
	seenHere op.PerMember[sightings]
)

type sightings struct {
	mu     sync.Mutex
	millis map[string]int64
}

// NoteSeen tells this member's memory that an identity made a call.
func NoteSeen(m *op.Member, name string, atMillis int64) {
	s := seenHere.Of(m)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.millis == nil || len(s.millis) >= maxSeenHere {
		s.millis = map[string]int64{}
	}
	s.millis[name] = atMillis
}

// StoreSeen tells every member, unless they know of a call only a little earlier.
func StoreSeen(tx *op.Tx, name string, atMillis int64) {
	if r, _ := seen.Get(tx, name); atMillis >= int64(r.Tag)+seenStaleAfter.Milliseconds() {
		seen.Put(tx, name, nil, uint64(atMillis), tx.Now().Add(seenKept))
	}
}

// LastSeen returns when an identity last made a call that the audit trail records, or the zero time.
func LastSeen(tx *op.Tx, name string) time.Time {
	r, _ := seen.Get(tx, name)
	s := seenHere.Of(tx.Member())
	s.mu.Lock()
	defer s.mu.Unlock()
	if millis := max(int64(r.Tag), s.millis[name]); millis > 0 {
		return time.UnixMilli(millis).UTC()
	}
	return time.Time{}
}

// SeenSince returns the names whose LastSeen is not before a time, in no order. Some may come twice.
func SeenSince(tx *op.Tx, since time.Time) (names []string) {
	for r := range seen.Ascend(tx, table.All) {
		if int64(r.Tag) >= since.UnixMilli() {
			names = append(names, r.Name)
		}
	}
	s := seenHere.Of(tx.Member())
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, millis := range s.millis {
		if millis >= since.UnixMilli() {
			names = append(names, name)
		}
	}
	return names
}
