package engine

import (
	"container/list"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

// waiters are the writes that wait on the leader for something to take, in order of arrival.
type waiters struct {
	byTopic  map[string]*list.List // of *job
	byTicket map[uint64]*job
	woken    []turn // still to be served
	arrivals uint64
	// settled is set once the features have heard that the earlier waiters are gone. See op.Feature.Dismissed.
	settled bool
}

// turn wakes one job, or else a topic's waiters in order until one of them waits again.
type turn struct {
	topic string
	job   *job
	after *job // the last of the topic's waiters to pass the turn on
}

// place is a job's position in the queue of each of its topics.
type place struct {
	in      map[string]*list.Element
	arrival uint64 // orders every queue, whichever topics the job moves to
	timeout *time.Timer
	woken   bool                 // the job already has a turn of its own
	passOn  bool                 // see op.Wait; from its latest run
	leave   func(*op.Tx, uint64) // likewise
}

func (b *batch) park(j *job, wait *op.Wait) {
	l := b.leader
	ws := &l.waiters
	if ws.byTopic == nil {
		ws.byTopic, ws.byTicket = map[string]*list.List{}, map[uint64]*job{}
	}
	j.calls = []op.Call{j.calls[0]} // a copy, since the caller may have to send its own again
	ws.arrivals++
	j.place = &place{arrival: ws.arrivals}
	j.place.timeout = time.AfterFunc(wait.For-j.Waited, func() {
		l.inbox.add(&job{task: func(b *batch) {
			b.resume(j, false)
			b.wake()
		}})
	})
	ws.byTicket[j.Ticket] = j
	b.keepWaiting(j, wait)
}

// keepWaiting does what a job's latest run asked for.
func (b *batch) keepWaiting(j *job, wait *op.Wait) {
	if wait.Args != nil {
		j.calls[0].Args = wait.Args
	}
	b.leader.waiters.enqueue(j, wait.Topics)
	if j.place.leave = wait.Leave; wait.Join != nil {
		b.fire(func(tx *op.Tx) { j.calls[0].Place = wait.Join(tx) })
	}
}

// leave runs the op.Wait.Leave of a job that is about to stop waiting for good.
func (b *batch) leave(j *job) {
	if j.place != nil && j.place.leave != nil {
		b.fire(func(tx *op.Tx) { j.place.leave(tx, j.calls[0].Place) })
	}
}

// abandon ends the wait of a job whose client has gone.
func (b *batch) abandon(j *job) {
	b.leave(j)
	b.leader.waiters.dismiss(j)
}

// enqueue puts a job in the queues of these topics and of no other, ahead of those that began to wait after it.
func (ws *waiters) enqueue(j *job, topics []string) {
	left := j.place.in
	j.place.in = make(map[string]*list.Element, len(topics))
	for _, topic := range topics {
		if element := left[topic]; element != nil {
			j.place.in[topic] = element
			delete(left, topic)
		} else if j.place.in[topic] == nil {
			j.place.in[topic] = ws.insert(j, topic)
		}
	}
	for topic, element := range left {
		if ws.byTopic[topic].Remove(element); ws.byTopic[topic].Len() == 0 {
			delete(ws.byTopic, topic)
		}
	}
}

func (ws *waiters) insert(j *job, topic string) *list.Element {
	if ws.byTopic[topic] == nil {
		ws.byTopic[topic] = list.New()
	}
	queue := ws.byTopic[topic]
	for e := queue.Back(); e != nil; e = e.Prev() {
		if e.Value.(*job).place.arrival < j.place.arrival {
			return queue.InsertAfter(j, e)
		}
	}
	return queue.PushFront(j)
}

func (ws *waiters) notice(event op.Event) {
	switch queue := ws.byTopic[event.Topic]; {
	case queue == nil:
	case event.ToAll:
		for e := queue.Front(); e != nil; e = e.Next() {
			ws.giveTurn(e.Value.(*job))
		}
	default:
		ws.woken = append(ws.woken, turn{topic: event.Topic})
	}
}

// giveTurn wakes one job. Jobs that are woken together run in order of arrival, whichever topics woke them.
func (ws *waiters) giveTurn(j *job) {
	if j.place.woken {
		return
	}
	at := len(ws.woken)
	for ; at > 0; at-- {
		if other := ws.woken[at-1].job; other == nil || other.place == nil || other.place.arrival < j.place.arrival {
			break
		}
	}
	j.place.woken, ws.woken = true, slices.Insert(ws.woken, at, turn{job: j})
}

// next returns the job that the first turn wakes, or nil if none is left.
func (ws *waiters) next() *job {
	t := ws.woken[0]
	if t.job != nil && t.job.place != nil {
		t.job.place.woken = false
		return t.job
	}
	if t.after != nil && t.after.place != nil && t.after.place.in[t.topic] != nil {
		if e := t.after.place.in[t.topic].Next(); e != nil {
			return e.Value.(*job)
		}
		return nil
	}
	if queue := ws.byTopic[t.topic]; queue != nil {
		return queue.Front().Value.(*job)
	}
	return nil
}

func (ws *waiters) remove(j *job) {
	ws.enqueue(j, nil)
	j.place.timeout.Stop()
	j.place = nil
	delete(ws.byTicket, j.Ticket)
}

// dismiss answers a job with ErrNotApplied, if it is still waiting.
func (ws *waiters) dismiss(j *job) {
	if j.place != nil {
		ws.remove(j)
		j.answer(replicate.ErrNotApplied)
	}
}

func (ws *waiters) dismissAll() {
	for _, j := range ws.byTicket {
		ws.dismiss(j)
	}
	ws.woken, ws.settled = nil, false
}

func (b *batch) settleWaiters() {
	if ws := &b.leader.waiters; !ws.settled {
		ws.settled = true
		for _, dismissed := range b.Member.Catalog.Dismissed {
			b.fire(dismissed)
		}
	}
}

// withdraw makes sure that a request is not run from now on, even if it has yet to arrive.
func (b *batch) withdraw(ticket uint64) {
	l := b.leader
	if j := l.waiters.byTicket[ticket]; j != nil {
		b.abandon(j)
		b.wake()
	} else if ticket != 0 {
		l.withdrawn.add(ticket)
	}
}

// withdrawnKept is far more withdrawals than can overtake one request on its way.
const withdrawnKept = 1 << 16

// withdrawn remembers at least the last withdrawnKept tickets that were withdrawn.
type withdrawn struct{ recent, older map[uint64]bool }

func (w *withdrawn) add(ticket uint64) {
	if w.recent == nil || len(w.recent) == withdrawnKept {
		w.recent, w.older = map[uint64]bool{}, w.recent
	}
	w.recent[ticket] = true
}

func (w *withdrawn) has(ticket uint64) bool { return w.recent[ticket] || w.older[ticket] }
