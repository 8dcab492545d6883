package replicate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A member stops as soon as one other says that it has no seat. That is too little to destroy its keys on: the other
// may be a survivor that was recovered by mistake, or a machine that was itself removed. So it then asks all the voters
// that it knows, each pinned by its key. It retires only if so many say that an operator removed it that the rest,
// with itself, are no majority.

const (
	// retireWithin bounds each of the two steps: asking the voters, and telling one that the keys are gone.
	retireWithin = 5 * time.Second
	// A voter that says no is asked again a few times, since it may be about to apply the removal.
	retireAsks  = 10
	retirePause = 100 * time.Millisecond
)

const comeBack = "to come back, --join with a new invite and an empty --data-dir"

var (
	errRemoved = fmt.Errorf("%w, and still has its data and keys, so wipe its directory once you are sure of that; %s", ErrRemoved, comeBack)
	// ErrRetired is the ErrRemoved of a member that has destroyed its keys.
	ErrRetired = fmt.Errorf("%w, and has destroyed its keys and data, so nothing can be served or recovered from it; %s", ErrRemoved, comeBack)
)

type retireRequest struct{ Destroyed bool }

type retireReply struct {
	Dismissed bool // an operator removed the caller, and that is committed
	Noted     bool // the cluster has recorded Destroyed
}

// serveRetire answers a former member, whose handshake has proved that id is its own.
func (n *Node) serveRetire(ctx context.Context, id string, request retireRequest) (reply retireReply) {
	if n.cfg.Dismissed == nil || n.roster.get().has(id) || n.committedRoster().has(id) || !n.cfg.Dismissed(id) {
		return reply
	}
	return retireReply{Dismissed: true, Noted: request.Destroyed && n.cfg.Retired(ctx, id) == nil}
}

// noteAbsence is told that the committed roster at index lacks this member.
func (n *Node) noteAbsence(index uint64) {
	if index <= n.self.Joined.Index {
		return
	}
	known := n.roster.get()
	known.Seats = slices.Clone(known.Seats)
	n.failAfter(errRemoved, func() error {
		for i, s := range known.Seats {
			known.Seats[i].Address = n.addressOf(s.ID)
		}
		err := n.retire(context.WithoutCancel(n.life), known, n.cfg.Destroy)
		if err == nil {
			err = errRemoved
		}
		return err
	})
}

// retire returns nil if it has changed nothing, ErrRetired, or why the keys could not be destroyed.
func (n *Node) retire(ctx context.Context, known roster, destroy func() error) error {
	others := slices.DeleteFunc(known.voters(), func(s seat) bool { return s.ID == n.ID() })
	if destroy == nil || n.countDismissals(ctx, others) < majorityOf(len(others)) {
		return nil
	}
	if err := destroy(); err != nil {
		return fmt.Errorf("%w, and has not destroyed its keys (%w), so wipe its directory; %s", ErrRemoved, err, comeBack)
	}
	ctx, cancel := context.WithTimeout(ctx, retireWithin)
	defer cancel()
	for _, s := range others { // If none hears it, the cluster goes on saying that a reissue is owed.
		var reply retireReply
		if n.exchange(ctx, s.Address, retireProtocol, pinned(s.ID), retireRequest{Destroyed: true}, &reply) == nil && reply.Noted {
			n.confirmed.Store(true)
			break
		}
	}
	return ErrRetired
}

// countDismissals stops asking once it has a majority.
func (n *Node) countDismissals(ctx context.Context, voters []seat) int {
	ctx, cancel := context.WithTimeout(ctx, retireWithin)
	defer cancel()
	var count atomic.Int32
	var asking sync.WaitGroup
	for _, s := range voters {
		asking.Go(func() {
			if n.hasDismissed(ctx, s) && int(count.Add(1)) >= majorityOf(len(voters)) {
				cancel()
			}
		})
	}
	asking.Wait()
	return int(count.Load())
}

func (n *Node) hasDismissed(ctx context.Context, voter seat) bool {
	for range retireAsks {
		var reply retireReply
		if n.exchange(ctx, voter.Address, retireProtocol, pinned(voter.ID), retireRequest{}, &reply) != nil {
			return false
		}
		if reply.Dismissed || !pause(ctx, retirePause, nil) {
			return reply.Dismissed
		}
	}
	return false
}

// awaitRetirement is for a member that has removed itself, so that Retired can then tell.
func (n *Node) awaitRetirement(ctx context.Context) {
	_ = n.finished.await(ctx, func(finished bool) bool { return finished }) // It is removed either way.
}

// Retired reports whether this member has destroyed its keys, and its cluster has recorded that.
func (n *Node) Retired() bool { return n.confirmed.Load() }

// Retire asks the others whether an operator has removed this member. If so it calls destroy,
// as Config.Destroy is called, and returns an ErrRemoved. Otherwise it returns nil.
func (s *Stopped) Retire(ctx context.Context, destroy func() error) error {
	if err := s.self.certify(); err != nil {
		return err
	}
	return (&Node{self: s.self}).retire(ctx, s.self.joinedOr(s.log.latestRoster()), destroy)
}

// Files lists the names of a member's files in dir, all of which may hold what was sealed.
func Files(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		isSegment, _ := filepath.Match(segmentPattern, name) // The pattern is sound.
		if isSegment || slices.Contains([]string{memberFile, spareFile, witnessFile, logFile, logDraft}, name) {
			names = append(names, name)
		}
	}
	return names, err
}
