package engine

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

const (
	commitWithin = 10 * time.Second
	// settleWithin is how long a deposed leader watches the log for its last entry.
	settleWithin = 3 * time.Second
)

// commit returns nil once the batch's results may be given out.
func (b *batch) commit(ctx context.Context) error {
	records, polled := b.admitted()
	err := b.commitWith(ctx, records)
	if err == nil {
		b.engine.recorder.count(b.Wall(b.Now), polled)
	}
	return err
}

func (b *batch) commitWith(ctx context.Context, records []audit.Record) error {
	e := b.engine
	e.noteSeen(records)
	err := b.asServer(func(tx *op.Tx) { audit.Append(tx, records) })
	base := b.View.Stamp()
	en := entry{Format: entryFormat, ID: rand.Uint64(), Base: base.ID, Time: int64(b.Now), Offset: b.Offset, Changes: b.Writer.Changes(), Events: b.Events}
	// Having seen a record expire is an effect too: no later leader may show it alive.
	empty := !b.forced && b.effectBytes() == 0 && !b.View.Overdue() && en.Offset == base.Offset
	b.Writer.Close()
	e.halt(b.Damage)

	switch {
	case b.Damage != nil || err != nil:
		return cmp.Or(b.Damage, err)
	case empty && len(b.answered) == 0:
		return nil
	case empty:
		return e.stillAt(ctx, base.ID)
	}
	for _, j := range b.answered {
		en.Tickets = append(en.Tickets, j.Ticket)
	}
	b.leader.relay.anchor(e, &en)
	return e.propose(ctx, en)
}

// stillAt confirms that results which changed nothing were computed on the latest state.
func (e *Engine) stillAt(ctx context.Context, id uint64) error {
	if e.confirm(ctx, patience) != nil || e.store.Stamp().ID != id {
		return replicate.ErrNotApplied
	}
	return nil
}

// proposal is the entry whose outcome the leader is waiting for.
type proposal struct {
	id, base uint64
	applied  chan bool
}

// settle decides the proposal if en is its entry, or another that was applied on the same base.
// At most one entry is ever applied on a given base.
func (p *proposal) settle(en entry, applied bool) {
	if p != nil && (en.ID == p.id || applied && en.Base == p.base) {
		select {
		case p.applied <- applied && en.ID == p.id:
		default:
		}
	}
}

func (e *Engine) propose(ctx context.Context, en entry) error {
	p := &proposal{id: en.ID, base: en.Base, applied: make(chan bool, 1)}
	e.proposal.Store(p)
	defer e.proposal.Store(nil)

	ctx, cancel := context.WithTimeout(ctx, commitWithin)
	defer cancel()
	if err := e.raft.Propose(ctx, codec.Encode(en)); errors.Is(err, replicate.ErrNotApplied) {
		return err
	}
	select {
	case applied := <-p.applied:
		if !applied {
			return replicate.ErrNotApplied
		}
		return nil
	case <-time.After(settleWithin):
	case <-e.closing:
	}
	return replicate.ErrUnknown
}
