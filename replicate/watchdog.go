package replicate

import (
	"errors"
	"sync/atomic"
	"time"
)

const (
	// A write to the log has stalled after writePatience, and a second more for each slowestWriteRate bytes.
	writePatience    = 2 * time.Second
	slowestWriteRate = 8 << 20
	// applyPatience is longer, since Apply may rightly wait for a checkpoint.
	applyPatience = 15 * time.Second
	// slowMemory is how long one overdue write, with none since, marks a disk as slow.
	slowMemory    = 15 * time.Second
	watchdogEvery = 200 * time.Millisecond
)

var (
	errStalled = errors.New("this member's disk has stalled")
	uptimeZero = time.Now()
)

func uptime() int64 { return int64(time.Since(uptimeZero)) }

// diskTimer notices disk work that takes too long. Only one goroutine at a time may begin and end it.
type diskTimer struct{ due, slowUntil atomic.Int64 }

func (e *diskTimer) begin(patience time.Duration, bytes int64) {
	e.due.Store(uptime() + int64(patience) + bytes*int64(time.Second/slowestWriteRate))
}

func (e *diskTimer) end() {
	var slowUntil int64
	if e.overdue() {
		slowUntil = uptime() + int64(slowMemory)
	}
	e.slowUntil.Store(slowUntil)
	e.due.Store(0)
}

func (e *diskTimer) overdue() bool {
	due := e.due.Load()
	return due != 0 && uptime() > due
}

func (e *diskTimer) slow() bool { return e.overdue() || uptime() < e.slowUntil.Load() }

// Stalled reports whether this member has waited too long for its disk, and still does.
func (n *Node) Stalled() bool { return n.log.writing.overdue() || n.fsm.applying.overdue() }

// Dispensable reports whether the other voters that answer, and whose disks keep up, are a majority.
func (n *Node) Dispensable() bool {
	voters, sound := n.roster.get().voters(), 0
	for _, voter := range voters {
		if voter.ID == n.ID() {
			continue
		}
		if seen := n.peer(voter.ID).lastSeen(); seen.reachable && !seen.slow {
			sound++
		}
	}
	return sound >= majorityOf(len(voters))
}

// watchDisk ends the term of a leader whose disk has stalled. Raft cannot: its
// main loop is what waits, while its heartbeats go on and prevent an election.
// So the transport falls silent for the rest of that term. Where the others are
// no better off, an election would only turn slow into stopped.
func (n *Node) watchDisk() {
	for was := false; pause(n.life, watchdogEvery, nil); {
		stalled := n.Stalled()
		switch {
		case stalled && !was:
			n.cfg.Logger.Error("the disk has stalled; this member stores nothing until it answers")
		case was && !stalled:
			n.cfg.Logger.Info("the disk answers again")
		}
		was = stalled
		if leader := n.leader.get(); stalled && leader.Local && n.Dispensable() && n.steppedDown.Swap(leader.Term) != leader.Term {
			n.cfg.Logger.Warn("stepping down, because the disk has stalled", "term", leader.Term)
			n.leaderNow.raise()
		}
	}
}

// unfit reports that this member must not campaign, since as leader it would step down at once.
func (n *Node) unfit() bool { return n.Stalled() && n.Dispensable() }
