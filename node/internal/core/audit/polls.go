package audit

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
)

const (
	// pollPeriod is the span of one count. Periods start on the hour.
	pollPeriod = time.Hour
	// shareSightingsAfter is how long other members may not know that a poller is still there.
	shareSightingsAfter = time.Minute
	// maxPollKinds bounds a member's counts. Polls of any further kind are recorded singly.
	maxPollKinds = 10_000
	// opSighting marks a record that only tells when its actor was last seen. It never joins the chain.
	opSighting = "audit.sighting"
)

// Polls counts, in a member's memory, the calls that found nothing and changed nothing. See op.Tx.IsPoll.
//
// The first of a kind is recorded like any other call, so a crash can lose a count, but never the fact that
// the caller asked. The repeats become one record as each period ends. A kind is forgotten after a period with none.
type Polls struct {
	due atomic.Int64 // the wall time in milliseconds from which Take has work, or zero

	mu        sync.Mutex
	counts    map[PollKind]*pollCount
	periodEnd int64
	sightings map[string]Record // by actor; those that other members have yet to hear of
}

// PollKind is all of a record but its time, so that a count hides nothing else.
type PollKind struct{ actor, op, door, about string }

// PollKind returns what the record has in common with its repeats.
func (r Record) PollKind() PollKind {
	return PollKind{r.Actor, r.Op, r.Door, strings.Join(r.words(), "\x00")}
}

type pollCount struct {
	Record     // with the time of the period's first repeat
	lastMillis int64
}

// Counts reports whether repeats of this kind are being counted.
func (p *Polls) Counts(kind PollKind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[kind] != nil
}

// Begin starts to count the repeats of a poll that has been recorded, if there is room.
func (p *Polls) Begin(first Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.counts) < maxPollKinds {
		p.countOf(first)
	}
}

// Add counts a repeat.
func (p *Polls) Add(r Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.countOf(r)
	if c.Count == 0 {
		c.AtMillis = r.AtMillis
	}
	c.Count, c.lastMillis = c.Count+1, max(c.lastMillis, r.AtMillis)
	if p.sightings == nil {
		p.sightings = map[string]Record{}
		p.due.Store(min(p.periodEnd, r.AtMillis+shareSightingsAfter.Milliseconds()))
	}
	p.sightings[r.Actor] = Record{AtMillis: r.AtMillis, Actor: r.Actor, Op: opSighting, Outcome: OK, Door: r.Door}
}

func (p *Polls) countOf(r Record) *pollCount {
	if len(p.counts) == 0 {
		p.counts = map[PollKind]*pollCount{}
		p.beginPeriod(r.AtMillis)
	}
	kind := r.PollKind()
	if p.counts[kind] == nil {
		r.Count = 0
		p.counts[kind] = &pollCount{Record: r}
	}
	return p.counts[kind]
}

func (p *Polls) beginPeriod(nowMillis int64) {
	p.periodEnd = time.UnixMilli(nowMillis).Truncate(pollPeriod).Add(pollPeriod).UnixMilli()
	p.due.Store(p.periodEnd)
}

// Take returns the counts of a period that has ended, and the sightings that are due. It is cheap if there are none.
func (p *Polls) Take(nowMillis int64) (counts, sightings []Record) {
	if due := p.due.Load(); due == 0 || nowMillis < due {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.sightings {
		sightings = append(sightings, r)
	}
	if p.sightings = nil; nowMillis >= p.periodEnd {
		counts = p.endPeriod()
	}
	if p.beginPeriod(nowMillis); len(p.counts) == 0 {
		p.due.Store(0)
	}
	return counts, sightings
}

// TakeAll ends the period early, for a member that is stopping.
func (p *Polls) TakeAll() []Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.endPeriod()
}

func (p *Polls) endPeriod() (counts []Record) {
	for kind, c := range p.counts {
		if c.Count == 0 {
			delete(p.counts, kind)
			continue
		}
		r := c.Record
		r.Labels = append([]op.Label{DetailLabel("until " + time.UnixMilli(c.lastMillis).UTC().Format(timeLayout))}, r.Labels...)
		counts, c.Count, c.lastMillis = append(counts, r), 0, 0
	}
	return counts
}
