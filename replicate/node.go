package replicate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

var errClosed = errors.New("the member has stopped")

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct {
	cfg    Config
	self   *identity
	addr   string
	selfMu sync.Mutex // held to save self once the member runs

	// life ends, with its cause, on Close or on a fatal error.
	life  context.Context
	end   context.CancelCauseFunc
	ended atomic.Bool
	tasks tasks

	finished  watched[bool] // the member has stopped, and its last work is done: see failAfter
	confirmed atomic.Bool   // see Retired

	log      *logStore
	fsm      *fsm
	listener net.Listener
	conns    connSet
	raft     atomic.Pointer[raft.Raft] // nil before Start
	reloadMu sync.Mutex
	catchUps atomic.Int32 // see suspendCuts

	roster     watched[roster]
	vouched    atomic.Pointer[vouchedLeader]
	peersMu    sync.Mutex
	peers      map[string]*peer
	readings   atomic.Pointer[clockReadings]
	readingsMu sync.Mutex // for writers only
	probeNow   signal
	probed     broadcast

	leader       watched[Leader]
	settled      watched[uint64] // the last term in which this member led past its barrier
	steppedDown  atomic.Uint64   // the last term that it gave up; see watchDisk
	leaderNow    signal
	settleMu     sync.Mutex
	leadMu       sync.Mutex
	leaderRounds rounds
	askerRounds  rounds

	lifecycleMu sync.Mutex
	closeOnce   sync.Once
	closeErr    error
}

// Open listens, loads or creates the member's identity, and joins a cluster if
// the configuration holds an invite. It calls no callback but Machine.Applied.
// ctx bounds only the call.
func Open(ctx context.Context, cfg Config) (*Node, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := checkFutures(reflect.TypeFor[raft.Raft]()); err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, peers: map[string]*peer{}, probeNow: newSignal(), leaderNow: newSignal()}
	n.life, n.end = context.WithCancelCause(context.WithoutCancel(ctx))
	n.leaderRounds = rounds{tasks: &n.tasks, run: n.confirmAsLeader}
	n.askerRounds = rounds{tasks: &n.tasks, run: n.confirmThroughLeader}
	if n.log, err = openLog(logOptions{cfg.Dir, cfg.Sealer, cfg.LogBytes, cfg.LogStore}); err != nil {
		n.end(err)
		return nil, err
	}
	n.fsm = newFSM(n)
	if err := n.establish(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	n.log.onFailure, n.log.onRoster = n.fail, n.refreshRoster
	n.log.onSynced = cfg.Synced
	return n, nil
}

// Start runs Raft and serves the other members. It does not wait for a leader.
func (n *Node) Start() error {
	n.lifecycleMu.Lock()
	defer n.lifecycleMu.Unlock()
	if n.life.Err() != nil {
		return context.Cause(n.life)
	}
	if n.raft.Load() != nil {
		return errors.New("the member has already started")
	}
	logger := raftLogger(n.life, n.cfg.Logger)
	raftConns, callConns := newConnQueue(n.ID()), newConnQueue(n.ID())
	transport := newTransport(n, raftConns, logger)
	r, err := raft.NewRaft(raftConfig(n.ID(), n.cfg.ElectionTimeout, logger), n.fsm, n.log, n.log, snapshotStore{n}, transport)
	if err != nil {
		return errors.Join(fmt.Errorf("start raft: %w", err), transport.Close())
	}
	n.raft.Store(r)
	calls := n.callServer()

	n.tasks.Go(func() { _ = calls.Serve(callConns) }) // Returns only when closed.
	n.tasks.Go(func() { n.accept(raftConns, callConns) })
	n.tasks.Go(transport.receive)
	n.tasks.Go(n.watchLeader)
	n.tasks.Go(n.watchSilence)
	n.tasks.Go(n.watchPeers)
	n.tasks.Go(n.watchDisk)
	n.tasks.Go(n.rememberRoster)
	n.tasks.Go(n.compact)
	n.tasks.Go(func() {
		<-n.life.Done()
		_ = n.listener.Close()
		n.conns.cutAll()
		_ = calls.Close()
		_ = r.Shutdown().Error() // Always nil. It closes the transport too.
	})
	return nil
}

// Close stops the member and waits for its goroutines, Lead and Serve among
// them. It is also valid without Start, and more than once.
func (n *Node) Close() error {
	n.closeOnce.Do(func() {
		n.lifecycleMu.Lock()
		n.ended.Store(true)
		n.end(errClosed)
		n.lifecycleMu.Unlock()
		if n.listener != nil {
			_ = n.listener.Close()
		}
		n.tasks.stopAndWait()
		n.finished.set(true)
		n.closeErr = n.log.close()
	})
	return n.closeErr
}

// fail stops the member for good. Once it returns, nothing more is applied and
// no entry is sent.
func (n *Node) fail(cause error) { n.failAfter(cause, func() error { return cause }) }

// failAfter is fail with some last work, which Close waits for, and whose result goes to Fatal.
func (n *Node) failAfter(cause error, last func() error) {
	first := !n.ended.Swap(true) && n.tasks.enter()
	n.end(cause)
	if !first {
		return
	}
	go func() {
		err := last()
		n.finished.set(true)
		n.tasks.leave() // Fatal may call Close.
		if n.cfg.Fatal != nil {
			n.cfg.Fatal(err)
		}
	}()
}

// ID identifies this member for as long as its directory lasts.
func (n *Node) ID() string { return n.self.id }

// Addr is the address at which the other members find this one.
func (n *Node) Addr() string { return n.addr }

// Founder reports whether this directory bootstrapped the cluster.
func (n *Node) Founder() bool { return n.self.Founder }

// bound returns a context that also ends when the member stops.
func (n *Node) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if n.life.Err() != nil {
		cancel(context.Cause(n.life))
	}
	stop := context.AfterFunc(n.life, func() { cancel(context.Cause(n.life)) })
	return ctx, func() { stop(); cancel(nil) }
}

func (n *Node) term() uint64 {
	if r := n.raft.Load(); r != nil {
		return r.CurrentTerm()
	}
	return 0
}

// is reports whether Raft is in this state and term right now.
func (n *Node) is(state raft.RaftState, term uint64) bool {
	r := n.raft.Load()
	return r != nil && !n.ended.Load() && r.State() == state && r.CurrentTerm() == term &&
		(state != raft.Leader || term != n.steppedDown.Load())
}
