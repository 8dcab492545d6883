package engine

import "time"

const maxGathering = 2 * time.Millisecond

// gathering is one batch's wait for more writers. It ends once none has come for as long as a commit takes.
type gathering struct {
	timer *time.Timer
	ends  time.Duration
	heard bool // a job has arrived since the timer was set
}

// nextJob returns the job whose turn it is, or nil. A batch with fewer writers than the last one waits briefly for more.
func (b *batch) nextJob(g *gathering) *job {
	for l := b.leader; ; {
		j := l.take()
		if j != nil || len(b.answered) == 0 || len(b.answered) >= l.expected || !g.await(l) {
			return j
		}
	}
}

// await gives the next job that arrives to the scheduler, or reports that the batch has waited enough.
func (g *gathering) await(l *leader) bool {
	if g.timer == nil {
		g.timer, g.ends = time.NewTimer(min(l.lastCommit, maxGathering)), stopwatch()+maxGathering
	}
	for {
		select {
		case j := <-l.inbox:
			l.scheduler.add(j)
			g.heard = true
			return true
		case <-g.timer.C:
		}
		left := g.ends - stopwatch()
		if !g.heard || left <= 0 {
			return false
		}
		g.heard = false
		g.timer.Reset(min(l.lastCommit, left))
	}
}
