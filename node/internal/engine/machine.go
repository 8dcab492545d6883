package engine

import (
	"context"
	"fmt"
	"io"
	"slices"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

// entryFormat rises with the format of the records that an entry writes. Older entries are applied as they are.
const entryFormat = table.Format

// entry is what one batch did.
type entry struct {
	Format int `cbor:"0,keyasint"`
	// ID is random. Base is the ID of the entry that this one was computed on.
	ID      uint64      `cbor:"1,keyasint"`
	Base    uint64      `cbor:"2,keyasint"`
	Time    int64       `cbor:"3,keyasint"`
	Offset  int64       `cbor:"4,keyasint,omitempty"`
	Changes codec.Bytes `cbor:"5,keyasint,omitempty"`
	Events  []op.Event  `cbor:"6,keyasint,omitempty"`
	// Tickets name the requests that it answers.
	Tickets []uint64 `cbor:"7,keyasint,omitempty"`
	// Relayed is set in an anchor, and names the last broadcast before it. See relay.
	Relayed *position `cbor:"8,keyasint,omitempty"`
}

// machine applies the log. It runs no handler, so members cannot diverge.
type machine struct{ *Engine }

func (m machine) Apply(index uint64, data []byte) error {
	var en entry
	if err := codec.Decode(data, &en); err != nil {
		return fmt.Errorf("log entry %d cannot be read: %w", index, err)
	}
	if en.Format > entryFormat {
		return fmt.Errorf("log entry %d has format %d, from a later version of Folkmoot; upgrade this member", index, en.Format)
	}

	at := m.store.Stamp()
	if at.Index = index; en.Base != at.ID {
		m.proposal.Load().settle(en, false)
		return m.store.Apply(at, nil)
	}
	if en.Relayed != nil {
		m.receiver.enter(&en)
		defer m.receiver.leave(en.ID)
	}
	at.Seq, at.ID, at.Time, at.Offset = at.Seq+1, en.ID, en.Time, en.Offset
	m.clock.reach(en.Time)
	// The changes point into data, and the store keeps them. Copy them if they are the smaller part.
	if len(en.Changes) < len(data)/2 {
		en.Changes = slices.Clone(en.Changes)
	}
	if err := m.store.Apply(at, en.Changes); err != nil {
		return err
	}
	if err := m.tellObservers(en); err != nil {
		return err
	}
	m.tickets.markApplied(en.Tickets)
	m.readers.wake(en.Events)
	m.proposal.Load().settle(en, true)
	return nil
}

func (m machine) tellObservers(en entry) error {
	switch {
	case m.migrated.Load():
	case en.Base == 0 && en.Format == entryFormat: // A new cluster's observers follow it from the start.
		defer m.markMigrated()
	default:
		return m.rebuild()
	}
	effects := op.Effects{Bytes: len(en.Changes), Events: en.Events, Wake: m.readers.wakeTopic}
	return m.observe(func(o op.Observer, tx *op.Tx) {
		effects.Touched = tx.View().Touched()
		o.Applied(tx, effects)
	})
}

func (m machine) Applied() uint64 { return m.store.Stamp().Index }

func (m machine) Checkpoint() error { return m.store.Checkpoint() }

func (m machine) Snapshot() (io.ReadCloser, func() (int64, error), error) {
	snapshot, err := m.store.Snapshot()
	if err != nil {
		return nil, nil, err
	}
	watched := watchedSnapshot{snapshot, m.halt}
	return watched, watched.Size, nil
}

// watchedSnapshot stops a member that meets damage while it sends its state.
// Raft would only try again, with a damaged member still leading.
type watchedSnapshot struct {
	*ttlstore.Snapshot
	halt func(error)
}

func (s watchedSnapshot) Size() (int64, error) {
	size, err := s.Snapshot.Size()
	s.halt(err)
	return size, err
}

func (s watchedSnapshot) Read(p []byte) (int, error) {
	n, err := s.Snapshot.Read(p)
	s.halt(err)
	return n, err
}

func (m machine) Restore(snapshot io.Reader) error {
	// The entries that a snapshot stands for are never seen, so any request may be among them.
	defer m.tickets.markAllApplied()
	if err := m.store.Restore(snapshot); err != nil {
		return err
	}
	m.clock.reach(m.store.Stamp().Time)
	defer m.readers.wakeAll()
	return m.rebuild()
}

func (e *Engine) observe(tell func(op.Observer, *op.Tx)) error {
	if len(e.observers) == 0 {
		return nil
	}
	return e.inspectAnyFormat(0, func(tx *op.Tx) {
		for _, o := range e.observers {
			tell(o, tx)
		}
	})
}

// inspect runs the server's own code on the applied state, at its own time.
func (e *Engine) inspect(look func(*op.Tx)) error { return e.inspectAt(0, look) }

// Pinned runs a long read of the server's own on one state, which has every write acknowledged so far.
// look must not use the engine: a second view could wait for ever behind the first.
func (e *Engine) Pinned(ctx context.Context, look func(*op.Tx)) error {
	if err := e.awaitMigration(ctx); err != nil {
		return err
	}
	if err := e.confirm(ctx, patience); err != nil {
		return err
	}
	return e.inspect(look)
}

func (e *Engine) inspectAt(now int64, look func(*op.Tx)) error {
	if err := e.checkMigrated(); err != nil {
		return err
	}
	return e.inspectAnyFormat(now, look)
}

func (e *Engine) inspectAnyFormat(now int64, look func(*op.Tx)) error {
	view, err := e.store.View(0)
	if err != nil {
		return err
	}
	defer view.Close()
	r := e.newRun(view, nil, stampAt(view, now))
	defer func() { e.halt(r.Damage) }()
	return r.asServer(look)
}

// stampAt is the view's stamp, moved on to now.
func stampAt(view *ttlstore.View, now int64) ttlstore.Stamp {
	at := view.Stamp()
	at.Time = max(at.Time, now)
	return at
}
