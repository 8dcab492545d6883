package engine

import "time"

const (
	maxGathering = 2 * time.Millisecond
	// gatherGroup jobs wake a batch that is waiting for at least so many.
	gatherGroup = 12
)

// gathering is one batch's wait for more writers. It ends once none has come for as long as a commit takes.
type gathering struct {
	timer *time.Timer
	ends  time.Duration
	heard bool // a job has arrived since the timer was set
	over  bool
}

// nextJob returns the job whose turn it is, or nil. A batch with fewer writers than the last one waits briefly for more.
func (b *batch) nextJob(g *gathering) *job {
	for l := b.leader; ; {
		j := b.take()
		if j != nil || len(b.answered) == 0 || len(b.answered) >= l.expected || g.over || !g.await(l, l.expected-len(b.answered)) {
			return j
		}
	}
}

// await returns true once some of the missing jobs have arrived, or false if the batch has waited enough.
func (g *gathering) await(l *leader, missing int) bool {
	if g.timer == nil {
		g.timer, g.ends = time.NewTimer(min(l.lastCommit, maxGathering)), stopwatch()+maxGathering
	}
	for {
		select {
		case <-l.inbox.holding(min(missing, gatherGroup)):
			g.heard = true
			return true
		case <-g.timer.C:
		}
		left, arrived := g.ends-stopwatch(), l.inbox.len() > 0
		if !g.heard && !arrived || left <= 0 {
			g.over = true
			return arrived
		}
		g.heard = false
		if g.timer.Reset(min(l.lastCommit, left)); arrived {
			return true
		}
	}
}
