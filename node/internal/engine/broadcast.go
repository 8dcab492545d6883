package engine

import (
	"context"
	"slices"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// avoidFor is how long events for a member go through the log, once it has failed to take a broadcast.
	avoidFor = time.Second
	// releaseRetry paces the attempts to release a broadcast.
	releaseRetry = 100 * time.Millisecond
)

// position places a broadcast among the entries of the log.
type position struct {
	After  uint64 // the ID of the last anchor before it
	Number uint64 // counted from 1 after that entry
}

// broadcast is the events of one round of the relay. It is sent in two steps. First each member that it is for
// stages it, which shows it to nobody. Only when all have done so is it released. So a member that has staged nothing
// has missed nothing, whatever becomes of the leader. With one step, a leader that died could leave a gap unnoticed.
type broadcast struct {
	position
	// Events are left out of the message that releases them.
	Events []op.Event

	index uint64 // of the state that the round read, which a member must have applied before it stages the events
}

// send reports whether the broadcast was released. If not, no subscriber will ever see it.
func (r *relay) send(e *Engine, b broadcast, addressees []string) bool {
	others, available := r.othersAmong(e, addressees)
	if !available {
		return false
	}
	if !r.stage(e, b, others) || !e.receiver.deliverOwn(b) {
		r.open.Store(false)
		return false
	}
	r.latest = b.position
	for _, id := range others {
		go e.release(id, b.position)
	}
	return true
}

// othersAmong leaves out this member and former ones, and reports whether all the rest are likely to answer.
func (r *relay) othersAmong(e *Engine, addressees []string) (others []string, available bool) {
	self := e.raft.ID()
	if len(addressees) == 1 && addressees[0] == self {
		return nil, true
	}
	for _, m := range e.raft.Members() {
		if m.ID == self || !slices.Contains(addressees, m.ID) {
			continue
		}
		if !m.Reachable || m.Stalled || stopwatch() < r.avoiding[m.ID] {
			return nil, false
		}
		others = append(others, m.ID)
	}
	return others, true
}

// stage reports whether every one of the members has staged the broadcast.
func (r *relay) stage(e *Engine, b broadcast, members []string) (staged bool) {
	if len(members) == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), relayWithin)
	defer cancel()
	message, index, failed := codec.Encode(b), b.index, make(chan string, len(members))
	for _, id := range members {
		go func() {
			if e.raft.Relay(ctx, id, index, message) == nil {
				id = ""
			}
			failed <- id
		}()
	}
	staged = true
	for range members {
		if id := <-failed; id != "" {
			r.avoiding[id], staged = stopwatch()+avoidFor, false
		}
	}
	return staged
}

// release tells a member to deliver what it has staged. It tries for as long as the member waits to hear.
func (e *Engine) release(id string, at position) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	message := codec.Encode(broadcast{position: at})
	for e.raft.Relay(ctx, id, 0, message) != nil && retry.Sleep(ctx, releaseRetry) {
		select {
		case <-e.closing:
			return
		default:
		}
	}
}
