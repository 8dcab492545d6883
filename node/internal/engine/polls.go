package engine

import (
	"time"

	"folkmoot/node/internal/core/audit"
)

// polls are those of one run. They are counted only once its results stand, since a run may be made again.
type polls struct {
	firsts  map[audit.PollKind]audit.Record
	repeats []audit.Record
}

func (p *polls) begin(first audit.Record) {
	if p.firsts == nil {
		p.firsts = map[audit.PollKind]audit.Record{}
	}
	p.firsts[first.PollKind()] = first
}

// repeat takes the record if one of its kind has been recorded already, and reports whether it did.
func (p *polls) repeat(counted *audit.Polls, r audit.Record) bool {
	kind := r.PollKind()
	if _, begun := p.firsts[kind]; !begun && !counted.Counts(kind) {
		return false
	}
	p.repeats = append(p.repeats, r)
	return true
}

// count adds a run's polls to the member's counts. Every run calls it, so that a period ends on time by any clock.
func (r *recorder) count(now time.Time, p polls) {
	r.takeCounts(now)
	for _, first := range p.firsts {
		r.polls.Begin(first)
	}
	for _, repeat := range p.repeats {
		r.polls.Add(repeat)
	}
	r.engine.noteSeen(p.repeats)
}

// takeCounts queues the counts that are due. A lone member has nobody to tell whom it has seen.
func (r *recorder) takeCounts(now time.Time) {
	counts, sightings := r.polls.Take(now.UnixMilli())
	if sightings != nil && len(r.engine.raft.Members()) > 1 {
		counts = append(counts, sightings...)
	}
	r.Add(counts...)
}

// EndCounts queues the counts of polls before their period has ended, for a member that is about to stop.
func (e *Engine) EndCounts() { e.recorder.Add(e.recorder.polls.TakeAll()...) }
