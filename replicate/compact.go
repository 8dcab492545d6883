package replicate

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// quietPeriod without a new entry empties the log, so that deleted values
	// do not stay in it on a server that is seldom written to.
	quietPeriod = time.Minute
	// A cut keeps this fraction of LogBytes, for members slightly behind.
	trailingFraction   = 4
	maxTrailingEntries = 1 << 13
	// While a member catches up, the log is not cut until it has grown by catchUpGrowth times LogBytes.
	catchUpGrowth = 16
	cutRetry      = 100 * time.Millisecond
	// A cut also fails, harmlessly, while the membership or the leader changes.
	cutFailuresToWarn = 10
)

// compact decides when to cut the log. Raft's own rule counts only entries.
func (n *Node) compact() {
	quiet := time.NewTicker(quietPeriod)
	defer quiet.Stop()
	var lastSeen uint64
	var failures int
	for {
		var err error
		select {
		case <-n.life.Done():
			return
		case <-n.log.overgrown:
			if !n.log.isOvergrown() || n.catchUps.Load() > 0 && n.log.grownBytes() < catchUpGrowth*n.cfg.LogBytes {
				continue
			}
			err = n.cutLog(n.cfg.LogBytes / trailingFraction)
		case <-quiet.C:
			last := n.log.lastIndex()
			if last == 0 || last != lastSeen {
				lastSeen = last
				continue
			}
			err = n.cutLog(0)
		}
		if err == nil {
			failures = 0
		} else if failures++; failures == cutFailuresToWarn {
			n.cfg.Logger.Warn("cannot cut the log, so it keeps growing", "error", err)
		}
		if n.log.isOvergrown() { // What is not applied yet cannot be cut.
			pause(n.life, cutRetry, nil)
		}
	}
}

// suspendCuts keeps the entries that follow a snapshot while it is being sent. Without
// them, a busy cluster would have to send another, and perhaps another for ever.
func (n *Node) suspendCuts() (release func()) {
	n.catchUps.Add(1)
	return func() {
		n.catchUps.Add(-1)
		n.log.overgrown.raise()
	}
}

// cutLog checkpoints the Machine and drops all but the newest keepBytes of
// what it has applied.
func (n *Node) cutLog(keepBytes int64) error {
	trailing := min(n.log.newestWithin(keepBytes), maxTrailingEntries)
	if err := n.reload(func(c *raft.ReloadableConfig) { c.TrailingLogs = trailing }); err != nil {
		return err
	}
	err := await(n.life, n.raft.Load().Snapshot())
	if errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return nil
	}
	return err
}
