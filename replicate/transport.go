package replicate

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	pooledConns = 3 // entries, heartbeats, and commit notices
	// rpcTimeout is a last resort; probes cut a silent member's connections sooner.
	rpcTimeout  = 30 * time.Second
	resendPause = 100 * time.Millisecond
)

// transport is Raft's network transport, addressed by member id. This file is
// what it sends, and receive.go what it receives.
type transport struct {
	*raft.NetworkTransport
	node     *Node
	incoming chan raft.RPC
}

var _ raft.WithPreVote = (*transport)(nil)

type raftStreams struct {
	*connQueue
	node *Node
}

type dialError struct{ error }

func (s raftStreams) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	conn, err := s.node.dial(string(id), raftProtocol)
	if err != nil {
		return nil, dialError{err}
	}
	return conn, nil
}

func newTransport(n *Node, accepted *connQueue, logger hclog.Logger) *transport {
	inner := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:          raftStreams{accepted, n},
		Logger:          logger,
		MaxPool:         pooledConns,
		MaxRPCsInFlight: 1,
		Timeout:         rpcTimeout,
	})
	return &transport{NetworkTransport: inner, node: n, incoming: make(chan raft.RPC)}
}

// send gets past pooled connections that died with the member's last process.
// Losing a vote to one would cost a whole election timeout.
func (t *transport) send(rpc func() error) (err error) {
	for range pooledConns + 1 {
		if t.node.ended.Load() {
			return errClosed
		}
		err = rpc()
		if _, fresh := errors.AsType[dialError](err); err == nil || fresh {
			break
		}
	}
	return err
}

func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	rpc := func() error { return t.NetworkTransport.AppendEntries(id, raft.ServerAddress(id), request, response) }
	if request.Term == t.node.steppedDown.Load() {
		return errStalled
	}
	if request.PrevLogEntry == 0 && len(request.Entries) == 0 {
		return t.send(rpc) // A heartbeat.
	}
	// A follower commits up to its own last entry, even past those that this
	// request proves to be the leader's.
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, request.PrevLogEntry+uint64(len(request.Entries)))

	follower := t.node.peer(string(id))
	progress := &follower.progress
	progress.begin()
	err := t.send(rpc)
	// Raft answers failures by sleeping for up to ten seconds, which would
	// keep a returning member waiting. So it is not told of them.
	for err != nil && t.awaitResend(id, request.Term) {
		progress.stalled.Store(true)
		err = t.send(rpc)
	}
	progress.stalled.Store(false)
	if progress.finish(request, err == nil && response.Success) {
		t.node.tasks.Go(func() { t.sendNotices(follower) })
	}
	if err == nil && t.node.roster.get().Index > request.PrevLogEntry {
		t.yieldToMainLoop()
	}
	return err
}

// yieldToMainLoop lets Raft finish a change of roster first. It rewrites a moved
// member's record under a lock, and after an append reads it without one. An
// empty bootstrap is the one request that its main loop only ever refuses.
func (t *transport) yieldToMainLoop() {
	_ = await(t.node.life, t.node.raft.Load().BootstrapCluster(raft.Configuration{}))
}

func (t *transport) awaitResend(id raft.ServerID, term uint64) bool {
	n := t.node
	return pause(n.life, resendPause, nil) && n.is(raft.Leader, term) && n.admits(string(id))
}

func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, state io.Reader) error {
	if t.node.ended.Load() {
		return errClosed
	}
	release, started := t.node.suspendCuts(), time.Now()
	err := t.NetworkTransport.InstallSnapshot(id, raft.ServerAddress(id), request, response, state)
	if err == nil {
		time.AfterFunc(time.Since(started), release) // It still needs what was written meanwhile.
		return nil
	}
	release()
	return errors.Join(err, t.awaitReturn(id, request.Term, state))
}

// awaitReturn keeps Raft from pinning and measuring the state again and again
// for a member that is away.
func (t *transport) awaitReturn(id raft.ServerID, term uint64, state io.Reader) (err error) {
	if pinned, ok := state.(io.Closer); ok {
		err = pinned.Close()
	}
	p := t.node.peer(string(id))
	p.progress.stalled.Store(true)
	defer p.progress.stalled.Store(false)
	for away := true; away; {
		away = t.awaitResend(id, term) && !p.lastSeen().reachable
	}
	return err
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	if t.node.unfit() {
		return errStalled
	}
	return t.send(func() error { return t.NetworkTransport.RequestVote(id, raft.ServerAddress(id), request, response) })
}

// RequestPreVote asks twice, because the first member to miss a dead leader is
// refused by those who are just about to.
func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	if t.node.unfit() {
		return errStalled
	}
	rpc := func() error { return t.NetworkTransport.RequestPreVote(id, raft.ServerAddress(id), request, response) }
	err := t.send(rpc)
	if err == nil && !response.Granted && response.Term <= request.Term &&
		pause(t.node.life, t.node.cfg.preVoteRetry(), nil) && t.node.is(raft.Candidate, request.Term-1) {
		return t.send(rpc)
	}
	return err
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return t.send(func() error { return t.NetworkTransport.TimeoutNow(id, raft.ServerAddress(id), request, response) })
}
