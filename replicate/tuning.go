package replicate

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"folkmoot/replicate/pulse"
)

// electionStagger keeps the followers of a dead leader from splitting the vote. It is 60 ms by default.
func (c Config) electionStagger() time.Duration { return c.ElectionTimeout * 12 / 100 }

// preVoteRetry is long enough for a majority to have missed the leader too.
func (c Config) preVoteRetry() time.Duration { return 5 * c.electionStagger() }

func raftConfig(id string, timeout time.Duration, logger hclog.Logger) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(id)
	c.Logger = logger
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = timeout, timeout, timeout
	c.CommitTimeout = min(timeout, defaultElectionTimeout) // Only a fallback for commit notices.
	c.MaxAppendEntries = 32
	c.SnapshotThreshold, c.SnapshotInterval = math.MaxUint64, time.Hour // See compact.
	c.NoSnapshotRestoreOnStart = true
	c.ShutdownOnRemove = false
	c.NoLegacyTelemetry = true
	return c
}

func raftLogger(ctx context.Context, logger *slog.Logger) hclog.Logger {
	if !logger.Enabled(ctx, slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.FromStandardLogger(slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		&hclog.LoggerOptions{Name: "raft", Level: hclog.Debug})
}

func (n *Node) reload(edit func(*raft.ReloadableConfig)) error {
	n.reloadMu.Lock()
	defer n.reloadMu.Unlock()
	r := n.raft.Load()
	config := r.ReloadableConfig()
	edit(&config)
	return r.ReloadConfig(config)
}

// watchSilence starts elections on time. Left alone, Raft looks at its leader's
// silence at random moments, and may notice only after three timeouts.
func (n *Node) watchSilence() {
	r := n.raft.Load()
	if n.roster.get().soleVoter(n.ID()) {
		n.checkLeaderNow()
	}
	timeout, stagger := n.cfg.ElectionTimeout, n.cfg.electionStagger()
	for {
		wait := pulse.Next(timeout)
		if leader := n.leader.get(); leader.ID != "" && r.State() == raft.Follower {
			others := slices.DeleteFunc(n.roster.get().voters(), func(s seat) bool { return s.ID == leader.ID })
			rank := max(0, slices.IndexFunc(others, func(s seat) bool { return s.ID == n.ID() }))
			due := r.LastContact().Add(timeout + time.Duration(rank)*stagger)
			if wait = time.Until(due); wait <= 0 {
				n.checkLeaderNow()
				wait = stagger
			}
		}
		if !pause(n.life, wait, nil) {
			return
		}
	}
}

// checkLeaderNow relies on a follower looking at once whenever its timeout is
// shortened. It starts an election only if the leader is really overdue.
func (n *Node) checkLeaderNow() {
	n.setRaftTimeout(n.cfg.ElectionTimeout + 1)
	n.setRaftTimeout(n.cfg.ElectionTimeout)
}

// spaceHeartbeats is for a leader, whose Raft uses its timeout only to pace heartbeats: five to ten in each.
// They are most of an idle cluster's wake-ups, and three still fit in the timeout that the followers keep.
func (n *Node) spaceHeartbeats() (restore func()) {
	n.setRaftTimeout(n.cfg.ElectionTimeout * 3 / 2)
	return func() { n.setRaftTimeout(n.cfg.ElectionTimeout) }
}

// setRaftTimeout cannot fail for a timeout of at least the configured one.
func (n *Node) setRaftTimeout(timeout time.Duration) {
	_ = n.reload(func(c *raft.ReloadableConfig) { c.HeartbeatTimeout, c.ElectionTimeout = timeout, timeout })
}
