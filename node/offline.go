package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/engine"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// unusedAddress stands in a new member's seat until its first start.
const unusedAddress = "127.0.0.1:7380"

// stopped is the files of a member that is not running.
type stopped struct {
	dir   *datadir.Dir
	stamp ttlstore.Stamp // the store's
	older bool           // the store's file has format 1
	raft  *replicate.Stopped
}

// withStopped opens a directory for work. fill, if any, is given the store first.
func withStopped(cfg Config, fill func(*ttlstore.Store) error, work func(stopped) error) (err error) {
	var s stopped
	if s.dir, err = datadir.Open(cfg.DataDir, cfg.KeyFile); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.dir.Close()) }()
	if s.dir.Repairing() {
		return fmt.Errorf("%s gave up its damaged files and has yet to catch up; use another member's directory", cfg.DataDir)
	}
	if err := s.dir.CheckPages(); err != nil {
		return err
	}
	if err := s.readStore(fill); err != nil {
		return err
	}
	if s.raft, err = replicate.OpenStopped(cfg.DataDir, s.dir.Keyring, s.stamp.Index, cfg.logStore()); err != nil {
		return err
	}
	return errors.Join(work(s), s.raft.Close())
}

// readStore leaves a file of format 1 as it is, so that a command that is refused changes nothing.
func (s *stopped) readStore(fill func(*ttlstore.Store) error) error {
	store, err := ttlstore.Open(s.dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: s.dir.Keyring})
	if older, ok := errors.AsType[*ttlstore.OlderFormatError](err); ok {
		s.stamp, s.older = older.Stamp, true
		return nil
	} else if err != nil {
		return err
	}
	if fill != nil {
		err = fill(store)
	}
	s.stamp = store.Stamp()
	return errors.Join(err, store.Close())
}

// members returns the member's own seat, and the others as they answer now.
func (s stopped) members(ctx context.Context) (self replicate.Member, others []replicate.Member, err error) {
	if s.raft.ID() == "" {
		return self, nil, fmt.Errorf("%s never became a member of a cluster; use another member's directory, or restore a backup", s.dir.Path(""))
	}
	all, err := s.raft.Members(ctx)
	for _, m := range all {
		if m.ID == s.raft.ID() {
			self = m
		} else {
			others = append(others, m)
		}
	}
	return self, others, err
}

// heardAt is the time of the last entry that the member holds.
func (s stopped) heardAt() (time.Time, error) {
	entry, err := s.raft.LastUnapplied()
	if entry == nil || err != nil {
		at := s.stamp
		return time.UnixMilli(at.Time - at.Offset).UTC(), err
	}
	return engine.EntryTime(entry)
}

// runAlone runs a member that is its cluster's only voter, with no door open, for as long as work takes.
func runAlone(ctx context.Context, cfg Config, self replicate.Member, work func(*Node) error) error {
	n, err := newNode(Config{
		DataDir: cfg.DataDir, KeyFile: cfg.KeyFile, Name: self.Name, RaftAdvertise: self.Address,
		Clock: cfg.Clock, Logger: cfg.Logger, paused: cfg.paused,
	})
	if err != nil {
		return err
	}
	if err := n.take(ctx, n.openDir, n.startEngine, n.WaitReady); err != nil {
		return err
	}
	return errors.Join(work(n), n.Close())
}
