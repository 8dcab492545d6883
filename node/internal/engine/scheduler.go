package engine

import (
	"container/heap"
	"time"

	"folkmoot/node/internal/op"
)

const (
	// slowTurn is a job long enough for others to notice.
	slowTurn = 100 * time.Millisecond
	// costPerByte estimates the sealing, sending and syncing that a job's effects will take.
	costPerByte = 10 * time.Nanosecond
	// maxQueued is how long a call may wait behind its own identity's slow ones.
	maxQueued = 10 * time.Second
	// activeFor is how long a client counts as active after a quick job.
	activeFor = time.Second
	// maxIdleQueues is how many empty queues are remembered. Past that, all of them are forgotten.
	maxIdleQueues = 4096
)

var errBehindOwn = op.Unavailable("this call waited %v behind slow calls of your own identity, and was not run; send fewer at once", maxQueued)

// scheduler shares the leader's time fairly among identities. Each identity has a queue,
// which keeps its jobs in order, and the queue that has used the least time goes next.
//
// No job can be interrupted. With that rule alone, a client that awaits each reply would get
// only one write for each slow job of another identity. So after a slow job, the slow queues
// rest for as long as it took, provided that a quick client has been active lately.
type scheduler struct {
	byAuthor    map[string]*queue
	quick, slow queueHeap // the queues that have jobs
	jobs        int
	level       time.Duration // the time used by the queue last served; one that was idle starts from here

	restUntil time.Duration
	lastQuick *queue // the client's queue that last had a quick job
	quickAt   time.Duration
}

type queue struct {
	first, last *job
	used        time.Duration
	servedAt    time.Duration
	slow        bool // its last job took slowTurn or more
	server      bool // the leader's own work, which never rests
	at          int  // its position in its heap
}

func (s *scheduler) heapOf(q *queue) *queueHeap {
	if q.slow {
		return &s.slow
	}
	return &s.quick
}

func (s *scheduler) add(j *job) {
	author := op.Author(j.Who.Name)
	if len(j.calls) == 0 || j.Who == op.Server {
		author = op.ServerName
	}
	q := s.byAuthor[author]
	if q == nil {
		s.forgetIdle()
		q = &queue{server: author == op.ServerName}
		s.byAuthor[author] = q
	}
	if j.queue = q; q.first == nil {
		idle := max(j.queued-q.servedAt, 0) // is taken off the time that the queue has used
		q.first, q.used = j, max(q.used-idle, s.level)
		heap.Push(s.heapOf(q), q)
	} else {
		q.last.behind = j
	}
	q.last = j
	s.jobs++
}

func (s *scheduler) forgetIdle() {
	if s.byAuthor == nil {
		s.byAuthor = map[string]*queue{}
	}
	if len(s.byAuthor) > maxIdleQueues+len(s.quick)+len(s.slow) {
		for author, q := range s.byAuthor {
			if q.first == nil {
				delete(s.byAuthor, author)
			}
		}
	}
}

// next returns the job whose turn it is, or nil. It reads the clock only if a queue is slow.
func (s *scheduler) next(clock func() time.Duration) *job {
	from := &s.quick
	if len(s.slow) > 0 {
		now := clock()
		s.shed(now)
		if len(s.slow) > 0 && s.rest(now) == 0 && (len(s.quick) == 0 || s.slow[0].used < s.quick[0].used) {
			from = &s.slow
		}
	}
	if len(*from) == 0 {
		return nil
	}
	s.level = max(s.level, (*from)[0].used)
	return s.pop((*from)[0])
}

// rest returns how much longer the slow queues must wait.
func (s *scheduler) rest(now time.Duration) time.Duration {
	if s.lastQuick == nil || s.lastQuick.slow {
		return 0
	}
	return max(min(s.restUntil, s.quickAt+activeFor)-now, 0)
}

func (s *scheduler) pop(q *queue) *job {
	j := q.first
	if q.first, j.behind = j.behind, nil; q.first == nil {
		q.last = nil
		heap.Remove(s.heapOf(q), q.at)
	}
	s.jobs--
	return j
}

// shed refuses the jobs that have waited too long in slow queues, which answers their callers and frees their memory.
func (s *scheduler) shed(now time.Duration) {
	for i := len(s.slow) - 1; i >= 0; i-- {
		for q := s.slow[i]; q.first != nil && now-q.first.queued > maxQueued; {
			j := s.pop(q)
			j.results = failAll(j.calls, errBehindOwn)
			j.answer(nil)
		}
	}
}

// charge notes that a job ended now, having taken that long and written that much.
func (s *scheduler) charge(j *job, now, took time.Duration, bytes int) {
	q := j.queue
	if q == nil {
		return
	}
	q.used += took + time.Duration(max(bytes, 0))*costPerByte
	q.servedAt = now
	slow := took >= slowTurn && !q.server
	switch {
	case q.first == nil:
		q.slow = slow
	case q.slow == slow:
		heap.Fix(s.heapOf(q), q.at)
	default:
		heap.Remove(s.heapOf(q), q.at)
		q.slow = slow
		heap.Push(s.heapOf(q), q)
	}
	if slow {
		s.restUntil = now + took
	} else if !q.server {
		s.lastQuick, s.quickAt = q, now
	}
}

// drain removes every job.
func (s *scheduler) drain(each func(*job)) {
	for _, from := range []*queueHeap{&s.quick, &s.slow} {
		for len(*from) > 0 {
			each(s.pop((*from)[0]))
		}
	}
}

// queueHeap has the least used queue first.
type queueHeap []*queue

func (h queueHeap) Len() int           { return len(h) }
func (h queueHeap) Less(i, j int) bool { return h[i].used < h[j].used }

func (h queueHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].at, h[j].at = i, j
}

func (h *queueHeap) Push(q any) {
	q.(*queue).at, *h = len(*h), append(*h, q.(*queue))
}

func (h *queueHeap) Pop() any {
	q := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return q
}
