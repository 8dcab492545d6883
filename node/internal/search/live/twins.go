package live

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// maxScans is how many of a pipeline's vectors are compared with all those of the index. Each takes a scan, and
// if all did, the time of a bulk load would grow with the square of its size.
const maxScans = 4

// maxEarlierTwins bounds the twins in its own pipeline that a write checks in the leader's loop.
const maxEarlierTwins = 16

// Twins is search.Index.Twins for the caller. It never waits, so during a build it knows only a part of the records.
func (s *Source) Twins(tx *op.Tx, d search.Document, facets ...[]string) []search.Twin {
	r := s.replica(tx)
	r.catchUp(tx, s.Twinned)
	return r.Twins(rightsOf(tx), d, facets...)
}

// Arrival is the plan of a write that adds a record, and names its twins. See op.PlannedAhead.
type Arrival struct {
	// Key is the record's, which the write sets once it has stored it.
	Key string

	document search.Document
	pipeline *pipeline
	stored   []search.Twin // in the index
	earlier  []search.Twin // in the pipeline's own
}

// pipeline is the arrivals that are planned together. The index has none of them, so they have a small one of their own.
type pipeline struct {
	arrivals []*Arrival
	index    *search.Index // of all but the last, each under its place in arrivals
	analyzer search.Analyzer
	scans    int
}

// Arrive finds the twins of a document that is about to be stored: in the index, and among those before it in its pipeline.
// previous is the last of those, or nil.
func (s *Source) Arrive(tx *op.Tx, previous *Arrival, d search.Document, facets ...[]string) *Arrival {
	a := &Arrival{document: d, pipeline: &pipeline{}}
	if previous != nil {
		a.pipeline = previous.pipeline
		a.earlier = a.pipeline.withLast(languageOf(tx)).Twins(search.Rights{}, d)
		a.earlier = a.earlier[:min(len(a.earlier), maxEarlierTwins)]
	}
	p := a.pipeline
	p.arrivals = append(p.arrivals, a)
	if d.HasVector() {
		if p.scans++; p.scans > maxScans {
			d.Vectors = nil
		}
	}
	a.stored = s.Twins(tx, d, facets...)
	return a
}

// Keep leaves the closest of the twins in the index that pass, so that the leader's loop has few to check.
func (a *Arrival) Keep(most int, passes func(key string) bool) *Arrival {
	kept := a.stored[:0]
	for _, t := range a.stored {
		if len(kept) < most && passes(t.Ref.Key) {
			kept = append(kept, t)
		}
	}
	a.stored = kept
	return a
}

// withLast returns the pipeline's index, once it has the last arrival too. So a write that comes alone makes none.
func (p *pipeline) withLast(language search.Language) *search.Index {
	if p.index == nil {
		p.index = search.NewIndex(language)
	}
	last := len(p.arrivals) - 1
	p.index.Put(&p.analyzer, table.Ref{Key: table.Sortable(uint64(last))}, p.arrivals[last].document)
	return p.index
}

// Twins returns the twins, each once and the closest first. The store has the last word on them.
func (a *Arrival) Twins() []search.Twin {
	all := slices.Clone(a.stored)
	for _, t := range a.earlier {
		place, _ := table.ParseSortable(t.Ref.Key)
		t.Ref.Key = a.pipeline.arrivals[place].Key
		if t.Ref.Key != "" && !slices.ContainsFunc(all, func(other search.Twin) bool { return other.Ref.Key == t.Ref.Key }) {
			all = append(all, t)
		}
	}
	slices.SortStableFunc(all, func(s, t search.Twin) int { return cmp.Compare(t.Similarity, s.Similarity) })
	return all
}
