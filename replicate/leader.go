package replicate

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"folkmoot/replicate/pulse"
)

// retryPause separates attempts that wait for a leader to appear or settle.
const retryPause = 20 * time.Millisecond

// Leader says who leads the cluster, as far as this member knows.
type Leader struct {
	// ID is empty when no leader is known.
	ID   string
	Term uint64
	// Local is true when this member is the leader.
	Local bool
}

// Leader returns the current leader, and a channel that closes when the leader
// or the term changes.
func (n *Node) Leader() (leader Leader, changed <-chan struct{}) { return n.leader.watch() }

func (n *Node) watchLeader() {
	r := n.raft.Load()
	// Raft drops an observation when one is waiting, which is as good.
	observed := make(chan raft.Observation, 1)
	r.RegisterObserver(raft.NewObserver(observed, false, nil))
	resign := func() {}
	for {
		if now := n.readLeader(r); now != n.leader.get() {
			resign()
			n.leader.set(now)
			resign = n.follow(now)
		}
		select {
		case <-observed:
		case <-n.leaderNow:
		case <-time.After(pulse.Next(probeInterval)): // A new term alone is not observed.
		case <-n.life.Done():
			resign()
			n.leader.set(Leader{Term: n.term()})
			return
		}
	}
}

func (n *Node) readLeader(r *raft.Raft) Leader {
	for {
		term := r.CurrentTerm()
		_, id := r.LeaderWithID()
		if term == n.steppedDown.Load() {
			id = ""
		}
		if term == r.CurrentTerm() {
			return Leader{ID: string(id), Term: term, Local: string(id) == n.ID()}
		}
	}
}

// follow acts on a new leader, and returns what to call when that changes.
func (n *Node) follow(leader Leader) (resign func()) {
	if s, known := n.roster.get().find(leader.ID); known && len(n.roster.get().Seats) > 1 {
		n.cfg.Logger.Info("new leader", "member", s.Name, "term", leader.Term)
	}
	if !leader.Local {
		return func() {}
	}
	ctx, cancel := context.WithCancel(n.life)
	n.tasks.Go(func() { n.lead(ctx, leader.Term) })
	restore := n.spaceHeartbeats()
	return func() {
		cancel()
		restore()
	}
}

func (n *Node) lead(ctx context.Context, term uint64) {
	n.probeNow.raise()
	for n.barrier(ctx) != nil || !n.is(raft.Leader, term) {
		if !pause(ctx, retryPause, nil) {
			return
		}
	}
	n.settle(term)
	n.tasks.Go(func() { n.tendRoster(ctx) })
	if n.cfg.Lead == nil {
		return
	}
	for {
		probed := n.probed.next()
		if _, agreed := n.AgreedWall(); agreed {
			break
		}
		if !pause(ctx, probeInterval, probed) {
			return
		}
	}
	n.leadMu.Lock()
	defer n.leadMu.Unlock()
	if ctx.Err() == nil {
		n.cfg.Lead(ctx, term)
	}
}

func (n *Node) settle(term uint64) {
	n.settleMu.Lock()
	defer n.settleMu.Unlock()
	n.settled.set(max(term, n.settled.get()))
}

func (n *Node) barrier(ctx context.Context) error {
	_, err := n.submit(ctx, func(r *raft.Raft) raft.Future { return r.Barrier(enqueueTimeout) })
	return err
}

// awaitLeading waits for this member's barrier, if it leads, and gives the term.
func (n *Node) awaitLeading(ctx context.Context) (uint64, error) {
	for {
		leader, changed := n.leader.watch()
		settled, advanced := n.settled.watch()
		if !leader.Local {
			return 0, raft.ErrNotLeader
		}
		if settled == leader.Term {
			return settled, nil
		}
		select {
		case <-changed:
		case <-advanced:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// untilClosed returns a context that also ends when done is closed.
func untilClosed(ctx context.Context, done <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-done:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
