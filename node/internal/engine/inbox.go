package engine

import "sync"

// inbox holds the jobs that the leader's loop has yet to take. Unlike a channel, it can let the
// loop sleep until several have arrived. Waking it for each would cost more than most jobs do.
type inbox struct {
	mu     sync.Mutex
	jobs   []*job
	closed bool
	wanted int           // how many jobs the loop is waiting for, or zero
	filled chan struct{} // has room for one signal

	taken []*job // the loop's own
}

// add reports false if the term has ended. Otherwise the loop will answer the job.
func (in *inbox) add(j *job) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.jobs = append(in.jobs, j)
		in.signal()
	}
	return !in.closed
}

func (in *inbox) signal() {
	if in.wanted > 0 && len(in.jobs) >= in.wanted {
		in.wanted = 0
		in.filled <- struct{}{}
	}
}

// holding returns a channel that is ready once the inbox has that many jobs. It cancels the last such call.
func (in *inbox) holding(jobs int) <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.filled) > 0 {
		<-in.filled
	}
	in.wanted = jobs
	in.signal()
	return in.filled
}

// take empties the inbox. The slice is valid until the next call.
func (in *inbox) take() []*job {
	clear(in.taken)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.jobs, in.taken = in.taken[:0], in.jobs
	return in.taken
}

func (in *inbox) len() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.jobs)
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}
