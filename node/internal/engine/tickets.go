package engine

import (
	"math/rand/v2"
	"sync"
)

// tickets track this member's writes in flight. Each write has a random ticket, and the entry
// that applies it repeats the ticket. If the reply is lost and the log has the ticket, the
// caller gets "unknown". If the log lacks it, the write was not applied, and is sent again.
type tickets struct {
	mu      sync.Mutex
	applied map[uint64]bool
}

func (t *tickets) open() uint64 {
	ticket := rand.Uint64() | 1 // never zero
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.applied == nil {
		t.applied = map[uint64]bool{}
	}
	t.applied[ticket] = false
	return ticket
}

func (t *tickets) close(ticket uint64) (applied bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	applied = t.applied[ticket]
	delete(t.applied, ticket)
	return applied
}

func (t *tickets) markApplied(answered []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ticket := range answered {
		if _, open := t.applied[ticket]; open {
			t.applied[ticket] = true
		}
	}
}

func (t *tickets) markAllApplied() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ticket := range t.applied {
		t.applied[ticket] = true
	}
}
