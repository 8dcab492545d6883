// Package node runs one member of a Folkmoot cluster inside a Go program.
package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/core/audit/forward"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/core/sso"
	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/engine"
	"folkmoot/node/internal/format1"
	"folkmoot/node/internal/metrics"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/config"
	"folkmoot/node/internal/redis/info"
	"folkmoot/node/internal/redis/scripting/sandbox"
	"folkmoot/node/internal/redis/sentinel"
	"folkmoot/node/internal/runner"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// Node is a running member.
type Node struct {
	cfg     Config
	dir     *datadir.Dir
	engine  *engine.Engine
	doors   doors
	runner  *runner.Runner // nil with no backend
	failed  chan error
	lacks   []string // of the hipaa profile's safeguards
	metrics *metrics.Metrics
	fresh   bool // it had applied nothing before this start

	raft   atomic.Pointer[replicate.Node] // the engine's, for callbacks that may come before it
	damage atomic.Pointer[error]

	advertise func(context.Context) error // see cluster.Advertise

	embedder *embedder.Client  // nil if there is none
	sso      *sso.Client       // nil if there is no issuer
	receiver *forward.Receiver // nil if the trail is not forwarded

	backups  *backup.Source
	schedule *backup.Schedule // nil if there is none

	closers []func() error // run in reverse
	close   func() error
}

// Start starts a member. One that is alone, new or joining is ready on return.
// One that comes back to a cluster of several is only listening, since the
// others may not be up yet: see [Node.WaitReady]. One whose files are damaged first
// waits for the others to repair it. ctx bounds the start alone.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	n, err := newNode(cfg)
	if err != nil {
		return nil, err
	}
	// Ports come before the engine, so that one in use does not waste an invite.
	err = n.take(ctx, n.planBackups, n.prepareEmbedder, n.prepareSSO, n.prepareForwarding, n.openDir, n.checkRecovered, n.prepareRunner, n.listen,
		n.startEngine, n.finishRepair, n.settle, n.startEmbedder, n.openDoors, n.followReissues, n.startRunner, n.startBackups,
		n.startForwarding)
	if err != nil {
		return nil, err
	}
	return n, nil
}

func newNode(cfg Config) (*Node, error) {
	if err := sandbox.CheckLibrary(); err != nil {
		return nil, err
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, failed: make(chan error, 1), lacks: cfg.lacks(), metrics: metrics.New()}
	n.close = sync.OnceValue(func() (err error) {
		for i := len(n.closers) - 1; i >= 0; i-- {
			err = errors.Join(err, n.closers[i]())
		}
		return err
	})
	return n, nil
}

// take runs the steps of a start, and closes the member if one fails.
func (n *Node) take(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			_ = n.close() // the first error is the one to act on
			return err
		}
	}
	return nil
}

func (n *Node) onClose(closer func() error) { n.closers = append(n.closers, closer) }

// keepRunning runs work until the member closes.
func (n *Node) keepRunning(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	n.onClose(func() error { stop(); running.Wait(); return nil })
}

func (n *Node) openDir(context.Context) (err error) {
	if n.dir, err = datadir.Open(n.cfg.DataDir, n.cfg.KeyFile); err == nil {
		n.onClose(n.dir.Close)
	}
	return err
}

func (n *Node) raftConfig() replicate.Config {
	cfg := n.cfg
	return replicate.Config{
		Dir: cfg.DataDir, Name: cfg.Name, Addr: cfg.RaftAddr, Advertise: cfg.RaftAdvertise, Invite: cfg.invite(),
		LogBytes: cfg.LogSize, LogStore: cfg.logStore(), ElectionTimeout: cfg.ElectionTimeout,
		Sealer: n.dir.Keyring, Clock: cfg.Clock, Logger: cfg.Logger, Fatal: n.fail, Synced: n.metrics.Synced,
		Admit: func(ctx context.Context, secret, id, name string) error {
			return cluster.Admit(ctx, n.engine, secret, id, name)
		},
		Replacing: func(ctx context.Context, id, name string) error { return cluster.Replacing(ctx, n.engine, id, name) },
		Dismissed: n.dismissed, Destroy: n.dir.Retire,
		Retired: func(ctx context.Context, id string) error { return cluster.Retired(ctx, n.engine, id) },
	}
}

// openStore first converts a file of format 1.
func (n *Node) openStore(disk *quota.Disk) (*ttlstore.Store, error) {
	path := n.dir.Path(datadir.StoreFile)
	opts := ttlstore.Options{
		Sealer: n.dir.Keyring, CacheBytes: n.cfg.CacheSize, Family: table.Family, Disk: disk.ForStore,
		Failed: func(err error) { go n.fail(err) },
		Warned: func(err error) { n.cfg.Logger.Warn("cannot give free space back", "error", err) },
	}
	store, err := ttlstore.Open(path, opts)
	if _, older := errors.AsType[*ttlstore.OlderFormatError](err); !older {
		return store, err
	}
	n.cfg.Logger.Info("converting the store's file from format 1")
	if err := format1.ConvertFile(path, opts.Sealer); err != nil {
		return nil, err
	}
	return ttlstore.Open(path, opts)
}

// openEngine leaves nothing open if it fails.
func (n *Node) openEngine(ctx context.Context) (*ttlstore.Store, error) {
	cfg := n.cfg
	if err := n.dir.CheckPages(); err != nil {
		return nil, err
	}
	disk := &quota.Disk{Dir: cfg.DataDir, Floor: cmp.Or(cfg.MinFree, quota.DefaultFloor)}
	store, err := n.openStore(disk)
	if err != nil {
		return nil, err
	}
	disk.Reusable = store.Reusable
	n.fresh = store.Stamp().Index == 0 && !n.dir.Crashed && !n.dir.Damaged()

	member := &op.Member{
		Name: cfg.Name, Version: Version(), Started: time.Now(),
		Catalog: catalog.New(resp.Feature), Limits: cfg.limits(),
	}
	if n.sso != nil {
		member.SSO = n.sso
	}
	catalog.Bridge(member)
	doctor.SetMachine(member, n.machine())
	n.engine, err = engine.Open(ctx, engine.Config{
		Member: member, Store: store, Crashed: n.dir.Crashed, Unguarded: n.lacks != nil, Paused: cfg.paused,
		Meter: n.metrics.Called, Timed: config.NoteIfSlow,
		Disk: disk, Raft: n.raftConfig(), Migrate: format1.Migrator{MaxStep: cfg.migrationStep}.Step,
	})
	if err != nil {
		if damage := n.damage.Swap(nil); damage != nil { // an observer met it
			err = *damage
			<-n.failed //nolint:errcheck // It is the same damage.
		}
		return nil, errors.Join(err, store.Close())
	}
	n.raft.Store(n.engine.Raft())
	return store, nil
}

func (n *Node) startEngine(ctx context.Context) error {
	cfg := n.cfg
	store, err := n.openOrRepair(ctx)
	if err != nil {
		return err
	}
	n.onClose(n.noteDamage)
	n.onClose(store.Close)
	n.metrics.Watch(n.engine, store, cfg.DataDir)
	n.onClose(func() error {
		recorded, err := n.engine.Close()
		if recorded {
			err = errors.Join(err, n.dir.MarkStopped())
		}
		return err
	})
	n.backups = backup.NewSource(n.engine, store, n.fail)
	if err := n.dir.MarkRunning(); err != nil {
		return err
	}
	if err := n.engine.Start(); err != nil {
		return err
	}
	n.startResealing(store)
	n.keepRunning(ctx, info.WatchPeak)
	n.keepRunning(ctx, func(ctx context.Context) { sentinel.Watch(ctx, n.engine.Look) })
	n.keepRunning(ctx, func(ctx context.Context) { n.verify(ctx, store) })
	return nil
}

// Name returns the member's name.
func (n *Node) Name() string { return n.cfg.Name }

// Failed receives when the member cannot go on, because it is damaged, cannot write,
// or was removed from its cluster. The caller should then Close it. See [ErrRepairable].
func (n *Node) Failed() <-chan error { return n.failed }

// WaitReady returns once the member can serve reads and writes.
func (n *Node) WaitReady(ctx context.Context) error {
	return n.until(ctx, n.ready)
}

// until repeats try until it succeeds, the member fails, or ctx ends.
func (n *Node) until(ctx context.Context, try func(context.Context) error) error {
	for try(ctx) != nil {
		select {
		case err := <-n.failed:
			n.report(err)
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Close stops the member. A leader hands over first. It is safe to repeat.
func (n *Node) Close() error { return n.close() }
