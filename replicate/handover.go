package replicate

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// HandOver, on a leader with other voters, passes the lead to the most
// up-to-date one that it can reach, and waits until another member is known to
// lead. Anywhere else it does nothing.
func (n *Node) HandOver(ctx context.Context) error {
	if !n.leader.get().Local || n.roster.get().soleVoter(n.ID()) {
		return nil
	}
	ctx, cancel := n.bound(ctx)
	defer cancel()
	led := time.Now()
	for attempt := 0; ; attempt++ {
		leader, changed := n.leader.watch()
		if leader.ID != "" && !leader.Local {
			return nil
		}
		if !leader.Local && time.Since(led) > 2*n.cfg.ElectionTimeout {
			return unknown(errors.New("no member has taken the lead")) // The others are stopping too.
		}
		if leader.Local {
			led = time.Now()
			successor, found := n.successor(leader.Term)
			if !found || attempt > 0 {
				n.Probe(ctx)
				successor, found = n.successor(leader.Term)
			}
			if !found {
				return notApplied(errors.New("no other voter can be reached to take the lead"))
			}
			_ = n.transfer(ctx, successor) // The next pass sees how it went.
		}
		if !pause(ctx, retryPause, changed) {
			return unknown(context.Cause(ctx))
		}
	}
}

func (n *Node) successor(term uint64) (best seat, found bool) {
	var furthest uint64
	for _, voter := range n.roster.get().voters() {
		if voter.ID == n.ID() || !n.reachable(voter.ID) || n.peer(voter.ID).lastSeen().stalled {
			continue
		}
		progress := &n.peer(voter.ID).progress
		if matched := progress.matched(term); !found || matched > furthest {
			best, furthest, found = voter, matched, true
		}
	}
	return best, found
}

// Transfer makes the voter with this id the leader. It works from any member,
// and returns once this one sees it lead. An error that is neither
// ErrNotApplied nor ErrUnknown is a refusal.
func (n *Node) Transfer(ctx context.Context, id string) error {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	for {
		if _, err := n.requestChange(ctx, change{Kind: transferLead, Seat: seat{ID: id}}); err != nil {
			return err
		}
		// Somebody else may win the election, and is then asked in turn.
		election, stop := context.WithTimeout(ctx, n.cfg.ElectionTimeout)
		err := n.leader.await(election, func(leader Leader) bool { return leader.ID == id })
		stop()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return unknown(err)
		}
	}
}

func (n *Node) transferChecked(ctx context.Context, id string) error {
	if id == n.ID() {
		return nil
	}
	target, found := n.roster.get().find(id)
	if !found {
		return noSuchMember(id)
	}
	if !target.Voter {
		return refusal(fmt.Sprintf("%s has not caught up yet, so it cannot lead", target.Name))
	}
	if n.probe(ctx, n.peer(id), probeTimeout); !n.reachable(id) {
		return refusal(fmt.Sprintf("%s cannot be reached, so it cannot lead", target.Name))
	}
	return n.transfer(ctx, target)
}

func (n *Node) transfer(ctx context.Context, target seat) error {
	// Raft takes no proposals during a transfer, and one that waits on stalled
	// replication may not end before the member returns.
	if n.peer(target.ID).progress.stalled.Load() {
		return fmt.Errorf("%s is not taking entries", target.Name)
	}
	server := target.server()
	return await(ctx, n.raft.Load().LeadershipTransferToServer(server.ID, server.Address))
}
