package live

import "time"

const (
	// restFactor is how many times as long as a step took the worker rests after it, while writes keep coming.
	restFactor = 30
	// maxBacklog bounds the records that a search may have to read first. Past it the worker does not rest.
	maxBacklog = 100_000
)

// rests reports whether the worker should leave the processor to writers for now. A burst of
// writes is then indexed in the lull after it, and a record that it changes many times is read once.
func (r *replica) rests() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := time.Since(r.notedAt) < gatherFor
	return busy && time.Now().Before(r.restUntil) && r.backlog() < maxBacklog && !r.erasing && r.built.Load()
}

// restAfter is called after a step that began at the given time.
func (r *replica) restAfter(began time.Time) {
	r.restUntil = time.Now().Add(restFactor * time.Since(began))
}

// backlog needs r.mu.
func (r *replica) backlog() (records int) {
	for _, keys := range r.pending {
		records += len(keys)
	}
	return records
}
