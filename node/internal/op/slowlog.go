package op

import (
	"slices"
	"sync"
	"time"
)

// A member remembers the last SlowCallsKept handlers that ran for SlowCall or longer.
const (
	SlowCall      = 10 * time.Millisecond
	SlowCallsKept = 128
)

// Slow is one slow run of a handler. It holds no argument, since those may be private.
type Slow struct {
	ID         int64
	At         time.Time
	Took       time.Duration
	Op, Caller string
}

// SlowLog is a member's slow runs.
type SlowLog struct {
	mu     sync.Mutex
	next   int64
	latest []Slow // newest first
}

// SlowLogs are the logs of each member.
var SlowLogs PerMember[SlowLog]

// Add gives the entry its ID, and keeps it.
func (l *SlowLog) Add(entry Slow) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.ID, l.next = l.next, l.next+1
	l.latest = slices.Concat([]Slow{entry}, l.latest[:min(len(l.latest), SlowCallsKept-1)])
}

// Entries returns the entries, newest first. They must not be modified.
func (l *SlowLog) Entries() []Slow {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// Reset forgets the entries.
func (l *SlowLog) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = nil
}
