package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
)

var errLateBroadcast = errors.New("the broadcast does not follow the last anchor that this member has applied")

// receiver gives broadcasts to this member's brokers, each in its place among the anchors.
//
// It holds at most one that is staged. That one is delivered when its release arrives, or the next broadcast, or an
// anchor that counts it. It is dropped if the anchor leaves it out. If the member cannot learn which it was,
// because the leader has changed or is silent, it closes its subscribers.
type receiver struct {
	engine  *Engine
	brokers []op.Broker

	after   atomic.Uint64 // the ID of the last anchor that was applied; it changes under mu
	changed chan struct{} // wakes await

	mu     sync.Mutex
	staged *broadcast
	giveUp *time.Timer // set while one is staged
}

func newReceiver(e *Engine) *receiver {
	r := &receiver{engine: e, changed: make(chan struct{}, 1)}
	for _, o := range e.observers {
		if broker, ok := o.(op.Broker); ok {
			r.brokers = append(r.brokers, broker)
		}
	}
	return r
}

// carriesAny reports whether any of the events is for subscribers.
func (r *receiver) carriesAny(events []op.Event) bool {
	for _, broker := range r.brokers {
		for i := range events {
			if broker.Carries(events[i].Topic) {
				return true
			}
		}
	}
	return false
}

// await reports whether the anchor with this ID is the last that was applied, or soon becomes so.
func (r *receiver) await(id uint64) bool {
	var late <-chan time.Time
	for r.after.Load() != id {
		if late == nil {
			late = time.After(relayWithin)
		}
		select {
		case <-r.changed:
		case <-late:
			return false
		}
	}
	return true
}

// enter settles what is staged, before an anchor is applied. Call leave once the observers have seen the entry.
func (r *receiver) enter(en *entry) {
	r.mu.Lock()
	switch {
	case r.staged == nil:
	case r.staged.After != en.Relayed.After:
		r.abandon()
	case r.staged.Number <= en.Relayed.Number:
		r.deliver(r.unstage())
	default:
		r.unstage()
	}
}

func (r *receiver) leave(id uint64) {
	r.after.Store(id)
	r.mu.Unlock()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// receive takes a message from the leader, which stages a broadcast or releases one.
func (r *receiver) receive(message []byte) error {
	b := new(broadcast)
	if err := codec.Decode(message, b); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(b.Events) == 0 {
		if r.staged != nil && r.staged.position == b.position {
			r.deliver(r.unstage())
		}
		return nil
	}
	if b.After != r.after.Load() {
		return errLateBroadcast
	}
	if r.staged != nil { // It was released, or an anchor would have followed it.
		r.deliver(r.unstage())
	}
	r.staged, r.giveUp = b, time.AfterFunc(patience, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.staged == b {
			r.abandon()
		}
	})
	return nil
}

// deliverOwn delivers a broadcast of this member's own, unless it has applied another leader's entry since.
func (r *receiver) deliverOwn(b broadcast) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b.After != r.after.Load() {
		return false
	}
	r.deliver(b.Events)
	return true
}

func (r *receiver) unstage() []op.Event {
	events := r.staged.Events
	r.giveUp.Stop()
	r.staged, r.giveUp = nil, nil
	return events
}

func (r *receiver) deliver(events []op.Event) {
	err := r.engine.inspect(func(tx *op.Tx) {
		for _, broker := range r.brokers {
			broker.Relayed(tx, events)
		}
	})
	if err != nil {
		r.cutOff()
	}
}

// abandon gives up a broadcast that subscribers elsewhere may have seen.
func (r *receiver) abandon() {
	r.unstage()
	r.cutOff()
}

// cutOff closes the member's subscribers, who would otherwise miss events unawares.
func (r *receiver) cutOff() {
	for _, broker := range r.brokers {
		broker.CutOff()
	}
}
