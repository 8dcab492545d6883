package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"folkmoot/replicate/pulse"
)

type changeKind uint8

const (
	addMember changeKind = iota + 1
	removeMember
	transferLead
	replaceMember
	renameMember // like addMember, for one that has a seat
)

// change is a request that only the leader can carry out. All are idempotent.
type change struct {
	Kind changeKind
	Seat seat
	Old  string // whom Seat replaces
}

// Remove takes a member out of the cluster for good. It works from any member,
// on itself and on the leader too, and is idempotent. It refuses to remove the
// last voter, or to leave no reachable majority. An error that is neither
// ErrNotApplied nor ErrUnknown is such a refusal.
func (n *Node) Remove(ctx context.Context, id string) error {
	unbound := ctx
	ctx, cancel := n.bound(ctx)
	defer cancel()
	after, err := n.requestChange(ctx, change{Kind: removeMember, Seat: seat{ID: id}})
	switch {
	case id == n.ID() && errors.Is(context.Cause(n.life), ErrRemoved):
		n.awaitRetirement(unbound)
		return nil
	case err != nil:
		return err
	case id == n.ID():
		n.noteAbsence(after.Index)
		n.awaitRetirement(unbound)
		return nil
	}
	// It is done either way; the wait is so that Members agrees.
	_ = n.roster.await(ctx, func(r roster) bool { return r.Index >= after.Index })
	return nil
}

// requestChange has the leader make a change, through elections, and returns
// the committed roster.
func (n *Node) requestChange(ctx context.Context, c change) (roster, error) {
	outcome := notApplied
	for {
		leader, changed := n.leader.watch()
		after, err := roster{}, errNoLeader
		switch {
		case leader.Local:
			after, err = n.applyChange(ctx, c)
		case leader.ID != "":
			attempt, cancel := untilClosed(ctx, changed)
			after, err = call[roster](attempt, n.peer(leader.ID), changePath, c)
			cancel()
		}
		if err == nil || isRefusal(err) {
			return after, err
		}
		if leader.ID != "" {
			outcome = unknown
		}
		if !pause(ctx, 5*retryPause, changed) {
			// Only the text, since an earlier attempt may have got further.
			return roster{}, outcome(fmt.Errorf("%s: %w", err.Error(), context.Cause(ctx)))
		}
	}
}

func (n *Node) applyChange(ctx context.Context, c change) (roster, error) {
	if _, err := n.awaitLeading(ctx); err != nil {
		return roster{}, err
	}
	switch c.Kind {
	case addMember:
		return n.add(ctx, n.roster.get(), c.Seat)
	case renameMember:
		if current := n.roster.get(); current.has(c.Seat.ID) {
			return n.add(ctx, current, c.Seat)
		}
		return roster{}, cmp.Or(n.barrier(ctx), error(errStranger))
	case replaceMember:
		return n.replace(ctx, c.Old, c.Seat)
	case removeMember:
		return n.remove(ctx, c.Seat.ID)
	case transferLead:
		return roster{}, n.transferChecked(ctx, c.Seat.ID)
	}
	return roster{}, refusal("the leader does not know that kind of change")
}

func (n *Node) add(ctx context.Context, current roster, joiner seat) (roster, error) {
	if err := current.checkRoomFor(joiner); err != nil {
		return roster{}, err
	}
	joiner.Voter = false
	n.peer(joiner.ID).update(func(seen *sighting) { seen.name, seen.address = joiner.Name, joiner.Address })
	return n.writeSeat(ctx, current, joiner)
}

func (n *Node) remove(ctx context.Context, id string) (roster, error) {
	current := n.roster.get()
	leaving, found := current.find(id)
	if !found {
		return current, n.barrier(ctx) // Its removal may not be committed yet.
	}
	if err := n.checkCanSpare(ctx, current, leaving); err != nil {
		return roster{}, err
	}
	if pending, waiting := current.replacementFor(leaving); waiting {
		return roster{}, n.dismiss(ctx, current, pending)
	}
	if id == n.ID() {
		if err := n.HandOver(ctx); err != nil {
			return roster{}, err
		}
		return roster{}, raft.ErrNotLeader // The asker turns to the successor.
	}
	return n.unseat(ctx, current, id)
}

func (n *Node) checkCanSpare(ctx context.Context, current roster, leaving seat) error {
	if current.soleVoter(leaving.ID) {
		return refusal(fmt.Sprintf("%s is the last voter, so it cannot be removed", leaving.Name))
	}
	n.Probe(ctx)
	var staying, reachable int
	for _, voter := range current.voters() {
		if voter.ID != leaving.ID {
			staying++
			if n.reachable(voter.ID) {
				reachable++
			}
		}
	}
	if reachable < majorityOf(staying) {
		return refusal(fmt.Sprintf("without %s, only %d of %d voters could be reached; bring back or remove the unreachable ones first", leaving.Name, reachable, staying))
	}
	return nil
}

// writeSeat adds or updates a seat, provided that the roster is still current.
// It never takes a vote away.
func (n *Node) writeSeat(ctx context.Context, current roster, s seat) (roster, error) {
	server := s.server()
	return n.reconfigure(ctx, func(r *raft.Raft) raft.Future {
		if s.Voter {
			return r.AddVoter(server.ID, server.Address, current.Index, enqueueTimeout)
		}
		return r.AddNonvoter(server.ID, server.Address, current.Index, enqueueTimeout)
	})
}

func (n *Node) reconfigure(ctx context.Context, enqueue func(*raft.Raft) raft.Future) (roster, error) {
	if _, err := n.submit(ctx, enqueue); err != nil {
		return roster{}, err
	}
	return n.committedRoster(), nil
}

// tendRoster, on the leader, gives joiners their vote once they have caught up,
// and records the names and addresses that members announce.
func (n *Node) tendRoster(ctx context.Context) {
	for {
		probed := n.probed.next()
		current := n.roster.get()
		for _, s := range current.Seats {
			if wanted := n.wantedSeat(current, s); wanted != s {
				if _, err := n.writeSeat(ctx, current, wanted); err == nil && wanted.Voter != s.Voter {
					n.cfg.Logger.Info("member has caught up and now votes", "member", wanted.Name)
				}
				break
			}
		}
		if !pause(ctx, pulse.Next(probeInterval), probed) {
			return
		}
	}
}

func (n *Node) wantedSeat(current roster, s seat) seat {
	seen := sighting{name: n.cfg.Name, address: n.addr, reachable: true}
	if s.ID != n.ID() {
		seen = n.peer(s.ID).lastSeen()
	}
	if !seen.reachable {
		return s
	}
	if current.checkNameFree(s.ID, seen.name) == nil {
		s.Name = seen.name
	}
	s.Address, s.Voter = seen.address, s.Voter || seen.caughtUp
	return s
}
