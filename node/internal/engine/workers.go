package engine

import "folkmoot/node/internal/op"

// startWorkers runs the observers that have work of their own, until the member stops.
func (e *Engine) startWorkers() {
	for _, o := range e.observers {
		if w, ok := o.(op.Worker); ok {
			e.running.Go(func() { w.Work(e.recorder.stopping, host{e}) })
		}
	}
}

// host implements op.Host.
type host struct{ *Engine }

func (h host) Inspect(look func(*op.Tx)) error { return h.inspect(look) }

func (h host) Wake(topic string) {
	h.readers.wakeTopic(topic)
	if l := h.leader.Load(); l != nil {
		l.inbox.add(&job{task: func(b *batch) {
			l.waiters.notice(op.Event{Topic: topic, ToAll: true})
			b.wake()
		}})
	}
}
