package pattern

import (
	"bytes"
	"encoding/json"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// indexer keeps a member's index in step with the current version of every pattern.
type indexer struct{ current atomic.Pointer[search.Index] }

var indexers op.PerMember[indexer]

func indexOf(tx *op.Tx) *search.Index { return indexers.Of(tx.Member()).current.Load() }

// Rebuild implements op.Observer.
func (o *indexer) Rebuild(tx *op.Tx) {
	fresh := &search.Index{}
	reindex(tx, fresh, patterns.Keys(tx, table.All), runtime.GOMAXPROCS(0))
	o.current.Store(fresh)
}

// Applied implements op.Observer.
func (o *indexer) Applied(tx *op.Tx, effects op.Effects) {
	x := o.current.Load()
	if ids := slices.Compact(slices.Sorted(patterns.Changed(effects))); len(ids) > 0 {
		reindex(tx, x, slices.Values(ids), min(len(ids), runtime.GOMAXPROCS(0)))
	}
	for _, t := range []table.Table[Record]{records, taggedRecords} {
		for id := range t.Changed(effects) {
			x.SetRecord(id, recordScore(tx, id))
		}
	}
}

func recordScore(tx *op.Tx, id string) search.Record {
	return search.Record{Common: recordOf(tx, id, false).Score(), Full: recordOf(tx, id, true).Score()}
}

// reindex reads the store on this goroutine, and leaves decoding and analysis to workers.
func reindex(tx *op.Tx, x *search.Index, ids iter.Seq[string], workers int) {
	type job struct {
		encoded []byte
		record  search.Record
	}
	jobs := make(chan job, 16*workers)
	var group errgroup.Group
	for range workers {
		group.Go(func() (failure error) {
			var analyzer search.Analyzer
			for j := range jobs {
				var p Pattern
				if err := table.Decode(j.encoded, &p); err != nil {
					failure = err
				} else {
					x.Put(analyzer.Analyze(p.document()), j.record)
				}
			}
			return failure
		})
	}
	defer func() { // also if a damaged store ends the loop
		close(jobs)
		if err := group.Wait(); err != nil {
			panic(op.Abort{Err: err})
		}
	}()
	for id := range ids {
		if encoded, ok := patterns.EncodedUnchecked(tx, id); ok {
			jobs <- job{encoded, recordScore(tx, id)}
		} else {
			x.Remove(id)
		}
	}
}

var classes = map[Status]search.Class{Staged: 1, Active: 2, Deprecated: 4, Rejected: 8, Withdrawn: 16}

// The kinds of facet.
const typeFacet, tagFacet, interestFacet = "type:", "tag:", "interest:"

func facet(kind, text string) string { return kind + search.Fold(strings.TrimSpace(text)) }

// clipInterest bounds the work of stemming, since a pattern's interests may be any text.
func clipInterest(name string) string { return search.Clip(name, op.MaxNameBytes) }

// wording is the part of a document that makes twins.
func (p Pattern) wording() search.Document {
	return search.Document{ID: p.ID, Name: p.Name, Description: p.Description, Reasoning: p.Reasoning, Code: p.Code, Embedding: p.Embedding}
}

func (p Pattern) document() search.Document {
	d := p.wording()
	d.Class, d.Confidence, d.Context = classes[p.Status], p.Confidence, textOf(p.Context)
	d.Keywords = strings.Join(slices.Concat([]string{p.Type}, p.Interests, p.Tags), " ")
	d.Facets = []string{facet(typeFacet, p.Type)}
	for _, tag := range p.Tags {
		d.Facets = append(d.Facets, facet(tagFacet, tag))
	}
	for _, name := range p.Interests {
		d.Facets = append(d.Facets, interestFacet+interest.Stem(clipInterest(name)))
	}
	for _, subject := range p.Subjects {
		d.Subjects = append(d.Subjects, string(subject))
	}
	return d
}

// textOf returns the keys and strings at the start of a JSON value, with their escapes undone.
func textOf(value json.RawMessage) string {
	var text strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(value)); decoder.InputOffset() < search.MaxFieldBytes; {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		if s, ok := token.(string); ok {
			text.WriteString(s + " ")
		}
	}
	return text.String()
}
