package replicate

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// fsm puts a Machine behind Raft's state machine interface.
type fsm struct {
	node    *Node
	machine Machine

	mu            sync.Mutex // keeps Apply, Snapshot and Restore apart
	applied       atomic.Uint64
	rosterApplied atomic.Uint64
	advanced      broadcast
	applying      diskTimer
	samples       samples
}

func newFSM(n *Node) *fsm {
	f := &fsm{node: n, machine: n.cfg.Machine}
	f.advance(f.machine.Applied())
	return f
}

// Apply returns nil or an error, which becomes the proposal's response.
func (f *fsm) Apply(entry *raft.Log) any {
	f.node.announceCommit()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.node.ended.Load() {
		return errClosed
	}
	if entry.Index <= f.applied.Load() {
		return nil
	}
	f.applying.begin(applyPatience, int64(len(entry.Data)))
	defer f.applying.end()
	if err := f.machine.Apply(entry.Index, entry.Data); err != nil {
		err = fmt.Errorf("apply log entry %d: %w", entry.Index, err)
		f.node.fail(err)
		return err
	}
	f.advance(entry.Index)
	return nil
}

// StoreConfiguration is told of each committed roster.
func (f *fsm) StoreConfiguration(index uint64, configuration raft.Configuration) {
	f.node.announceCommit()
	f.rosterApplied.Store(index)
	if !rosterOf(index, configuration).has(f.node.ID()) {
		f.node.noteAbsence(index)
	}
}

// Snapshot copies nothing: persisting it is a checkpoint and a marker.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if f.node.ended.Load() {
		return nil, errClosed // Entries have been skipped since.
	}
	return checkpoint{f.machine, f.applied.Load()}, nil
}

// Restore has nothing left to do: the sink has fed the Machine already.
func (f *fsm) Restore(io.ReadCloser) error { return nil }

// install takes a leader's state at index, unless the Machine is there already.
func (f *fsm) install(index uint64, state io.Reader) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.applied.Load() >= index {
		return f.machine.Checkpoint()
	}
	if err := f.machine.Restore(state); err != nil {
		return err
	}
	f.advance(f.machine.Applied())
	return nil
}

// pin fixes the Machine's current state for streaming, and returns its position in the log.
func (f *fsm) pin() (at marker, state io.ReadCloser, size func() (int64, error), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at, err = f.node.log.describe(f.applied.Load()); err == nil {
		state, size, err = f.machine.Snapshot()
	}
	return at, state, size, err
}

func (f *fsm) awaitApplied(ctx context.Context, index uint64) error {
	for f.applied.Load() < index {
		advanced := f.advanced.next()
		if f.applied.Load() >= index {
			break
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.node.life.Done():
			return context.Cause(f.node.life)
		}
	}
	return nil
}

// checksumsKept is more entries than are applied between two probes.
const checksumsKept = 1 << 13

// sample is the Machine's checksum once it had applied Index.
type sample struct{ Index, Checksum uint64 }

// samples are this member's recent checksums. Two members are seldom at the same entry
// at the same moment, so each compares the other's checksum with its own for that entry.
type samples struct {
	mu     sync.Mutex
	newest sample
	recent [checksumsKept]sample
}

func (s *samples) add(taken sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest, s.recent[taken.Index%checksumsKept] = taken, taken
}

func (s *samples) latest() sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newest
}

// judge reports whether the last of theirs that it can compare differs from ours. With none, it returns differs.
func (s *samples) judge(differs bool, theirs ...sample) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range theirs {
		if own := s.recent[other.Index%checksumsKept]; other.Index != 0 && own.Index == other.Index {
			differs = own != other
		}
	}
	return differs
}

// advance publishes what the Machine has applied. It needs mu.
func (f *fsm) advance(applied uint64) {
	if checksum := f.node.cfg.Checksum; checksum != nil {
		f.samples.add(sample{applied, checksum()})
	}
	f.applied.Store(applied)
	f.advanced.wake()
}
