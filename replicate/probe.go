package replicate

import (
	"context"
	"sync"
	"time"

	"folkmoot/replicate/pulse"
)

const (
	probeInterval = 500 * time.Millisecond
	// eagerProbeInterval is the pace while a leader waits to promote a joiner.
	eagerProbeInterval = 50 * time.Millisecond
	minProbeInterval   = 20 * time.Millisecond
	probeTimeout       = time.Second
	// A member that fails this many probes in a row, over this long, is
	// reported, and whatever still waits on its connections is released.
	failuresToGiveUp = 3
	silenceToGiveUp  = 3 * time.Second
	// promotionSlack is how many entries a joiner may trail by and get its vote.
	promotionSlack = 32
)

type announcement struct{ Name, Address string }

type status struct {
	Self          announcement
	Leader        Leader
	Applied       uint64
	Format        int
	RosterIndex   uint64
	WallMicros    int64
	Stalled, Slow bool
	Sample        sample
	// Reaches has the addresses at which it currently finds other members.
	Reaches map[string]string
}

// Probe refreshes what Members reports, in half a second at most. It needs no
// majority.
func (n *Node) Probe(ctx context.Context) {
	var probes sync.WaitGroup
	for _, p := range n.others() {
		probes.Go(func() { n.probe(ctx, p, probeInterval) })
	}
	probes.Wait()
}

func (n *Node) watchPeers() {
	for {
		n.cutUnwelcome()
		n.forgetFormerPeers()
		interval, current := probeInterval, n.roster.get()
		for _, p := range n.others() {
			if s, _ := current.find(p.id); !s.Voter && n.leader.get().Local && p.lastSeen().reachable {
				interval = eagerProbeInterval
			}
			if !p.probing.Swap(true) {
				n.tasks.Go(func() {
					defer p.probing.Store(false)
					n.probe(n.life, p, probeTimeout)
				})
			}
		}
		began := time.Now()
		if !pause(n.life, pulse.Next(interval), n.probeNow) {
			return
		}
		// This bounds the pace, however often a probe is asked for.
		if early := minProbeInterval - time.Since(began); early > 0 && !pause(n.life, early, nil) {
			return
		}
	}
}

func (n *Node) probe(ctx context.Context, p *peer, timeout time.Duration) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	started, sentAt := time.Now(), n.cfg.Clock.Elapsed()
	applied, rosterIndex := n.fsm.applied.Load(), n.roster.get().Index
	answer, err := call[status](limited, p, probePath, announcement{n.cfg.Name, n.addr})
	if err != nil {
		if ctx.Err() == nil && !n.ended.Load() {
			n.noteSilence(p, started, err)
		}
		return
	}
	reading := clockReading{wall: time.UnixMicro(answer.WallMicros), at: n.cfg.Clock.Elapsed()}
	skew := reading.wall.Add((reading.at - sentAt) / 2).Sub(n.cfg.Clock.Now())
	var back, diverged bool
	p.update(func(seen *sighting) {
		if started.Before(seen.probedAt) && seen.reachable {
			return
		}
		if back = seen.reported; !seen.reachable {
			n.probeNow.raise() // The pace may change.
		}
		if reading.at-sentAt > probeTimeout { // This member was paused, so the peer's time is stale.
			reading, skew = seen.clock, seen.skew
		}
		differs := n.fsm.samples.judge(seen.differs, seen.sample, answer.Sample)
		diverged = differs && !seen.differs
		*seen = sighting{
			stalled: answer.Stalled, slow: answer.Slow, sample: answer.Sample, differs: differs,
			name: answer.Self.Name, address: answer.Self.Address, probedAt: started, reachable: true,
			applied: answer.Applied, format: answer.Format, skew: skew, clock: reading,
			caughtUp: answer.Applied+promotionSlack >= applied && answer.RosterIndex >= rosterIndex,
		}
	})
	if back {
		n.cfg.Logger.Info("member is reachable again", "member", answer.Self.Name)
	}
	if diverged {
		n.cfg.Logger.Error("another member's data differs from this one's at the same entry; run `folkmoot doctor`", "member", answer.Self.Name, "entry", answer.Sample.Index)
	}
	n.learnFrom(answer)
	n.publishReadings()
	n.probed.wake()
}

func (n *Node) noteSilence(p *peer, started time.Time, cause error) {
	var giveUp bool
	p.update(func(seen *sighting) {
		if started.Before(seen.probedAt) {
			return
		}
		if seen.failures++; seen.failures == 1 {
			seen.silentSince = started
		}
		seen.probedAt, seen.reachable = started, false
		giveUp = !seen.reported && seen.failures >= failuresToGiveUp && time.Since(seen.silentSince) >= silenceToGiveUp
		seen.reported = seen.reported || giveUp
	})
	if s, member := n.roster.get().find(p.id); giveUp && member {
		n.cfg.Logger.Warn("cannot reach member", "member", s.Name, "address", n.addressOf(p.id), "error", cause)
		n.conns.cut(func(c *memberConn) bool { return c.id == p.id })
	}
}

// learnFrom takes from a member's status what this one has missed: a leader
// that joined, or a member that moved, while it was away.
func (n *Node) learnFrom(answer status) {
	if leader := answer.Leader; leader.ID != "" && leader.Term >= n.term() && !n.admits(leader.ID) {
		n.vouched.Store(&vouchedLeader{leader.ID, leader.Term})
	}
	for id, address := range answer.Reaches {
		if id == n.ID() || !n.admits(id) {
			continue
		}
		n.peer(id).update(func(seen *sighting) {
			if !seen.reachable {
				seen.address = address
			}
		})
	}
}

func (n *Node) serveProbe(ctx context.Context, caller announcement) (status, error) {
	n.peer(callerOf(ctx)).update(func(seen *sighting) {
		if !seen.reachable {
			n.probeNow.raise()
		}
		seen.name, seen.address = caller.Name, caller.Address
	})
	answer := status{
		Self:        announcement{n.cfg.Name, n.addr},
		Leader:      n.leader.get(),
		Applied:     n.fsm.applied.Load(),
		Format:      n.cfg.Format,
		RosterIndex: n.log.latestRoster().Index,
		Stalled:     n.Stalled(),
		Slow:        n.Stalled() || n.log.writing.slow(),
		Sample:      n.fsm.samples.latest(),
		Reaches:     map[string]string{},
	}
	for _, p := range n.others() {
		if seen := p.lastSeen(); seen.reachable {
			answer.Reaches[p.id] = seen.address
		}
	}
	answer.WallMicros = n.cfg.Clock.Now().UnixMicro()
	return answer, nil
}
