package replicate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	roundTimeout = 2 * time.Second
	// maxTermCalls keeps rounds from piling up calls on a voter that hangs.
	maxTermCalls = 64
)

var (
	errNoLeader   = errors.New("no leader is known")
	errNoMajority = errors.New("the leader cannot reach a majority")
)

// Confirmed reports, without a lock or an allocation, that Confirm has nothing
// to wait for: this member leads as the only voter, and no other can have
// applied a command that it has not.
func (n *Node) Confirmed() bool {
	current := n.roster.get()
	if !current.soleVoter(n.ID()) || !n.is(raft.Leader, n.settled.get()) {
		return false
	}
	if len(current.Seats) == 1 && max(n.fsm.rosterApplied.Load(), n.fsm.applied.Load()) >= current.Index {
		return true
	}
	return n.log.lastCommand.Load() <= n.fsm.applied.Load()
}

// Confirm returns once the local Machine has applied every command that was
// committed before the call, so that a read after it is linearizable. It works
// on any member and retries through elections. When ctx ends first, the error
// is ErrNotApplied.
func (n *Node) Confirm(ctx context.Context) error {
	if n.Confirmed() {
		return nil
	}
	for {
		leader, changed := n.leader.watch()
		index, err := uint64(0), errNoLeader
		switch {
		case leader.Local:
			index, err = n.leaderRounds.share(ctx)
		case leader.ID != "":
			index, err = n.askerRounds.share(ctx)
		}
		if err == nil {
			if err := n.fsm.awaitApplied(ctx, index); err != nil {
				return notApplied(err)
			}
			return nil
		}
		if n.ended.Load() {
			return notApplied(errClosed)
		}
		if !pause(ctx, retryPause, changed) {
			if errors.Is(err, context.Cause(ctx)) {
				return notApplied(err)
			}
			// Only the text: what went wrong on the way must not read as ErrUnknown.
			return notApplied(fmt.Errorf("%s: %w", err.Error(), context.Cause(ctx)))
		}
	}
}

// confirmAsLeader gives the command that a read must wait for, having checked
// that no newer leader could have committed a later one. Raft's VerifyLeader
// will not do: it counts non-voters, and replies that were already on their way.
func (n *Node) confirmAsLeader() (uint64, error) {
	ctx, cancel := context.WithTimeout(n.life, roundTimeout)
	defer cancel()
	term, err := n.awaitLeading(ctx)
	if err != nil {
		return 0, err
	}
	index := n.log.commandAt(n.raft.Load().CommitIndex())
	voters := n.roster.get().voters()
	answers := make(chan bool, len(voters))
	for _, voter := range voters {
		if voter.ID == n.ID() {
			answers <- true // Checked below.
		} else {
			n.askTerm(n.peer(voter.ID), term, answers)
		}
	}
	missing := majorityOf(len(voters))
	for range voters {
		if <-answers {
			missing--
		}
		if missing == 0 {
			if !n.is(raft.Leader, term) {
				return 0, raft.ErrNotLeader
			}
			return index, nil
		}
	}
	return 0, errNoMajority
}

// askTerm sends one answer: whether p has yet to enter a term after this one.
func (n *Node) askTerm(p *peer, term uint64, answers chan<- bool) {
	asked := p.termCalls.Add(1) <= maxTermCalls && n.tasks.Go(func() {
		defer p.termCalls.Add(-1)
		ctx, cancel := context.WithTimeout(n.life, n.cfg.ElectionTimeout)
		defer cancel()
		theirs, err := call[uint64](ctx, p, termPath, struct{}{})
		answers <- err == nil && theirs <= term
	})
	if !asked {
		p.termCalls.Add(-1)
		answers <- false
	}
}

func (n *Node) confirmThroughLeader() (uint64, error) {
	leader, changed := n.leader.watch()
	if leader.ID == "" || leader.Local {
		return 0, errNoLeader
	}
	ctx, cancel := context.WithTimeout(n.life, roundTimeout)
	defer cancel()
	ctx, stop := untilClosed(ctx, changed)
	defer stop()
	return call[uint64](ctx, n.peer(leader.ID), confirmPath, struct{}{})
}

// rounds lets concurrent callers share one run, which starts after they came.
type rounds struct {
	tasks *tasks
	run   func() (uint64, error)

	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	done  chan struct{}
	index uint64
	err   error
}

func (r *rounds) share(ctx context.Context) (uint64, error) {
	r.mu.Lock()
	if !r.running {
		if r.running = r.tasks.Go(r.drain); !r.running {
			r.mu.Unlock()
			return 0, errClosed
		}
	}
	if r.next == nil {
		r.next = &round{done: make(chan struct{})}
	}
	mine := r.next
	r.mu.Unlock()
	select {
	case <-mine.done:
		return mine.index, mine.err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

func (r *rounds) drain() {
	for {
		r.mu.Lock()
		current := r.next
		r.next, r.running = nil, current != nil
		r.mu.Unlock()
		if current == nil {
			return
		}
		current.index, current.err = r.run()
		close(current.done)
	}
}
