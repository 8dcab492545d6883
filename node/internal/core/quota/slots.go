package quota

import (
	"sync"

	"folkmoot/node/internal/op"
)

// Slots gives each author a semaphore of its own. None is forgotten, since identities are bounded.
type Slots struct{ byAuthor sync.Map }

// Of returns the semaphore that an identity shares with its agents, which has size places.
func (s *Slots) Of(name string, size int) chan struct{} {
	slot, found := s.byAuthor.Load(op.Author(name))
	if !found {
		slot, _ = s.byAuthor.LoadOrStore(op.Author(name), make(chan struct{}, size))
	}
	return slot.(chan struct{})
}
