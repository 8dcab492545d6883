package replicate

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/hashicorp/raft"
)

// The two snapshots that Raft ever opens.
const (
	currentSnapshot  = "current"  // to send to a member that is far behind
	receivedSnapshot = "received" // to restore, straight after receiving it
)

// snapshotStore keeps no copy of the state, only a marker in the log's file.
type snapshotStore struct{ node *Node }

func (m marker) meta(id string, size int64) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: id, Index: m.Index, Term: m.Term, Size: size,
		Configuration: m.Roster.configuration(), ConfigurationIndex: m.Roster.Index,
	}
}

func (s snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if newest := s.node.log.newestMarker(); newest.Index > 0 {
		return []*raft.SnapshotMeta{newest.meta(currentSnapshot, 0)}, nil
	}
	return nil, nil
}

// Open streams the state as it is now, which may be later than List said.
func (s snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if id == receivedSnapshot {
		return s.node.log.newestMarker().meta(id, 0), io.NopCloser(strings.NewReader("")), nil
	}
	at, state, measure, err := s.node.fsm.pin()
	if err != nil {
		return nil, nil, err
	}
	size, err := measure()
	if err != nil {
		return nil, nil, errors.Join(err, state.Close())
	}
	return at.meta(id, size), pinnedState{state, sync.OnceValue(state.Close)}, nil
}

// pinnedState may be closed twice: early by the transport, and then by Raft.
type pinnedState struct {
	io.Reader
	release func() error
}

func (p pinnedState) Close() error { return p.release() }

func (s snapshotStore) Create(_ raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	at := marker{Index: index, Term: term, Roster: rosterOf(configurationIndex, configuration)}
	return &snapshotSink{node: s.node, marker: at}, nil
}

// checkpoint is a snapshot of this member's own state.
type checkpoint struct {
	machine Machine
	applied uint64
}

func (c checkpoint) Persist(sink raft.SnapshotSink) error {
	own, ok := sink.(*snapshotSink)
	if !ok {
		return errors.New("a checkpoint needs a marker's sink")
	}
	own.local, own.marker.Applied = true, min(c.applied, own.marker.Index)
	return c.machine.Checkpoint()
}

func (checkpoint) Release() {}

// snapshotSink writes a marker on Close. Before that, it pipes a leader's
// state straight into the Machine, so that no plain text touches the disk.
type snapshotSink struct {
	node   *Node
	marker marker
	local  bool

	pipe      *io.PipeWriter
	installed chan error
}

func (s *snapshotSink) ID() string { return receivedSnapshot }

func (s *snapshotSink) begin() {
	if s.pipe != nil {
		return
	}
	var state *io.PipeReader
	state, s.pipe = io.Pipe()
	s.installed = make(chan error, 1)
	go func() { // Close and Cancel wait for it.
		err := s.node.fsm.install(s.marker.Index, state)
		if err == nil {
			_, err = io.Copy(io.Discard, state)
		}
		_ = state.CloseWithError(err)
		s.installed <- err
	}()
}

func (s *snapshotSink) Write(p []byte) (int, error) {
	s.begin()
	return s.pipe.Write(p)
}

func (s *snapshotSink) Close() error {
	if !s.local {
		s.begin()
		if err := s.finish(nil); err != nil {
			return err
		}
		s.marker.Applied = min(s.node.fsm.applied.Load(), s.marker.Index)
	}
	return s.node.log.mark(s.marker, !s.local)
}

func (s *snapshotSink) Cancel() error {
	if s.pipe == nil {
		return nil
	}
	return s.finish(io.ErrUnexpectedEOF)
}

func (s *snapshotSink) finish(cause error) error {
	_ = s.pipe.CloseWithError(cause)
	err := <-s.installed
	if err != nil && !s.node.ended.Load() {
		s.node.cfg.Logger.Warn("could not take the leader's snapshot; it will be sent again", "error", err)
	}
	return err
}
