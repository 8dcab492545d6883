package replicate

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"folkmoot/replicate/pulse"
)

const (
	// A write to the log has stalled after writePatience, and a second more for each slowestWriteRate bytes.
	writePatience    = 2 * time.Second
	slowestWriteRate = 8 << 20
	// applyPatience is longer, since Apply may rightly wait for a checkpoint.
	applyPatience = 15 * time.Second
	// slowMemory is how long one overdue write, with none since, marks a disk as slow.
	slowMemory    = 15 * time.Second
	watchdogEvery = 500 * time.Millisecond
	// A watchdog that has not run for asleepAfter shows that the whole process stood still, as on a laptop that sleeps.
	asleepAfter = 3 * watchdogEvery
)

var (
	errStalled = errors.New("this member's disk has stalled")
	uptimeZero = time.Now()
)

func uptime() int64 { return int64(time.Since(uptimeZero)) }

// diskTimer notices disk work that takes too long. Only one goroutine at a time may begin and end it.
//
// Time in which the process did not run is not the disk's fault. So no time counts beyond
// awakeUntil, which the watchdog keeps moving, and work that slept is given its time again.
type diskTimer struct{ due, slowUntil, awakeUntil atomic.Int64 }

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
	return due != 0 && min(uptime(), e.awakeUntil.Load()) > due
}

// watch is the watchdog's visit. It returns how long the work in hand has left, or the longest duration.
func (e *diskTimer) watch(now int64) (left time.Duration) {
	due, awakeUntil := e.due.Load(), e.awakeUntil.Load()
	lastVisit := awakeUntil - int64(asleepAfter)
	if now > awakeUntil && due != 0 && due > lastVisit {
		e.due.CompareAndSwap(due, max(due, now+int64(writePatience)))
	}
	e.awakeUntil.Store(now + int64(asleepAfter))
	if due = e.due.Load(); due <= now {
		return math.MaxInt64
	}
	return time.Duration(due - now + 1)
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
	for was, wait := false, time.Duration(0); pause(n.life, wait, nil); {
		wait = min(pulse.Next(watchdogEvery), n.log.writing.watch(uptime()), n.fsm.applying.watch(uptime()))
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
