package engine

import (
	"math/rand/v2"
	"sync"
)

// tickets tell this member which of its requests the log has answered. When a
// reply is lost, that separates "not applied", which is retried, from "unknown".
type tickets struct {
	mu      sync.Mutex
	punched map[uint64]bool
}

func (t *tickets) open() uint64 {
	ticket := rand.Uint64() | 1 // never zero
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.punched == nil {
		t.punched = map[uint64]bool{}
	}
	t.punched[ticket] = false
	return ticket
}

func (t *tickets) close(ticket uint64) (punched bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	punched = t.punched[ticket]
	delete(t.punched, ticket)
	return punched
}

func (t *tickets) punch(answered []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ticket := range answered {
		if _, open := t.punched[ticket]; open {
			t.punched[ticket] = true
		}
	}
}

func (t *tickets) punchAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ticket := range t.punched {
		t.punched[ticket] = true
	}
}
