// Package engine is the one path that every call takes: identify, authorize,
// run, audit.
//
// The leader runs writes one at a time, and proposes what a batch of them did
// as one entry of the log. Every member applies entries, and runs reads on its
// own state once it has confirmed that this is current.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// patience is how long a call waits for a leader or a majority before it gives up.
const patience = 5 * time.Second

// Config is what an engine is made from.
type Config struct {
	Member *op.Member
	Store  *ttlstore.Store
	// Raft needs all but Machine, Lead, Serve, Relayed, Checksum and Format. The engine shares its Clock, Logger and Fatal.
	Raft replicate.Config
	// Crashed says that the last run may have lost audit records.
	Crashed bool
	// Unguarded says that the member lacks a safeguard of the hipaa profile.
	Unguarded bool
	// Paused keeps cluster time where the store left it, so that nothing expires until Resume. It is for a member with no door open.
	Paused bool
	// Timed, if set, is told how long each run of a handler took.
	Timed func(tx *op.Tx, took time.Duration)
	// Migrate takes a step in converting records of an older format, and returns how far it has come.
	Migrate func(tx *op.Tx, from table.Migration) table.Migration
	// Meter and Disk may be nil.
	Meter Meter
	Disk  *quota.Disk
}

// Engine implements op.Path.
type Engine struct {
	member *op.Member
	store  *ttlstore.Store
	raft   *replicate.Node
	log    *slog.Logger
	fatal  func(error)

	unguarded bool
	meter     Meter
	timed     func(*op.Tx, time.Duration)
	disk      *quota.Disk

	migrateStep  func(*op.Tx, table.Migration) table.Migration
	migrated     atomic.Bool
	onceMigrated chan struct{} // closed when migrated is set

	clock     clusterClock
	observers []op.Observer
	receiver  *receiver
	readers   wakeups
	tickets   tickets
	signIns   *signIns
	readTurns *readTurns
	recorder  *recorder

	leader    atomic.Pointer[leader]
	proposal  atomic.Pointer[proposal]
	lifeline  atomic.Pointer[lifeline]
	answering atomic.Int64 // calls from other members that are being served
	running   sync.WaitGroup
	closing   chan struct{}
}

// Open prepares an engine, and joins a cluster if the config says so.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	e := &Engine{
		member: cfg.Member, store: cfg.Store, log: cfg.Raft.Logger, fatal: cfg.Raft.Fatal,
		signIns: newSignIns(), readTurns: newReadTurns(), closing: make(chan struct{}),
		unguarded: cfg.Unguarded, meter: cfg.Meter, timed: cfg.Timed, disk: cfg.Disk,
		migrateStep: cfg.Migrate, onceMigrated: make(chan struct{}),
	}
	e.member.Peers = e
	quota.SetDisk(e.member, e.disk)
	for _, observerOf := range e.member.Catalog.Observers {
		e.observers = append(e.observers, observerOf(e.member))
	}
	e.receiver = newReceiver(e)
	cfg.Raft.Relayed = e.receiver.receive
	e.lifeline.Store(newLifeline())
	e.clock.source = cfg.Raft.Clock
	e.clock.reach(e.store.Stamp().Time)
	if cfg.Paused {
		e.clock.pausedAt.Store(e.store.Stamp().Time)
	}
	if err := e.rebuild(); err != nil {
		return nil, err
	}

	cfg.Raft.Machine, cfg.Raft.Lead, cfg.Raft.Serve = machine{e}, e.lead, e.serve
	cfg.Raft.Checksum, cfg.Raft.Format = e.store.Checksum, entryFormat
	var err error
	if e.raft, err = replicate.Open(ctx, cfg.Raft); err != nil {
		return nil, err
	}
	e.clock.agreedWall = e.raft.AgreedWall
	e.recorder = newRecorder(e, cfg.Crashed)
	cluster.SetRaft(e.member, e.raft)
	return e, nil
}

// Start begins to take part in the cluster. It does not wait for a leader.
func (e *Engine) Start() error {
	if err := e.raft.Start(); err != nil {
		return err
	}
	e.running.Go(e.recorder.run)
	e.running.Go(func() { e.keepInTouch(e.recorder.stopping) })
	e.running.Go(func() { e.logMigration(e.recorder.stopping) })
	e.startWorkers()
	return nil
}

// Resume ends the pause that Config.Paused began, and commits the present time.
func (e *Engine) Resume(ctx context.Context) error {
	e.clock.pausedAt.Store(0)
	return e.barrier(ctx, 0)
}

// Member implements op.Path.
func (e *Engine) Member() *op.Member { return e.member }

// Raft returns the member's place in its cluster.
func (e *Engine) Raft() *replicate.Node { return e.raft }

// Policy returns the current policy, and whether the cluster is founded.
func (e *Engine) Policy(ctx context.Context) (policy identity.Policy, founded bool, err error) {
	err = e.Pinned(ctx, func(tx *op.Tx) { policy, founded = identity.CurrentPolicy(tx) })
	return policy, founded, err
}

// Ready implements op.Path.
func (e *Engine) Ready(ctx context.Context) error {
	if e.raft.Stalled() {
		return errStalled
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, founded, err := e.Policy(ctx)
	if err != nil {
		return err
	}
	votes := func(m replicate.Member) bool { return m.ID == e.raft.ID() && m.Voter }
	if !founded || !slices.ContainsFunc(e.raft.Members(), votes) {
		return errCatchingUp
	}
	return nil
}

// Close hands over leadership, commits the audit records that are waiting, and
// leaves the cluster. Close the doors first. recorded reports whether no record was lost.
func (e *Engine) Close() (recorded bool, err error) {
	e.recorder.stop()
	e.running.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if l := e.leader.Load(); l != nil && e.HasPeers() && l.relay.close() {
		if now, _ := e.raft.Leader(); now.Local {
			_, _ = e.submit(ctx, request{Term: l.term}) // if it fails, subscribers who may have missed a message are closed
		}
	}
	if err := e.raft.HandOver(ctx); err != nil {
		e.log.Warn("stopping without a successor; the others will elect one", "error", err)
	}
	// Replies to what was forwarded here must get out, or their callers hear "unknown".
	for e.answering.Load() > 0 && ctx.Err() == nil {
		retry.Sleep(ctx, retryEvery)
	}
	close(e.closing)
	return e.recorder.drained, e.raft.Close()
}

// halt stops the member if err is damage, since it could not answer correctly.
func (e *Engine) halt(err error) {
	if errors.Is(err, ttlstore.ErrDamaged) {
		e.fatal(err)
	}
}
