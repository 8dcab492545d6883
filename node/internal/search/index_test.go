package search

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/corpustest"
)

func document(c *corpustest.Corpus, i int) Document {
	return Document{
		ID: fmt.Sprint("p", i), Class: 1, Name: c.Text(5), Description: c.Text(25), Reasoning: c.Text(30),
		Embedding: c.Embedding(), Facets: []string{fmt.Sprint(i % 7)},
	}
}

func places(hits []Hit) (all []Place) {
	for _, h := range hits {
		all = append(all, h.Place)
	}
	return all
}

func TestAnIndexThatWasChangedEqualsOneThatWasBuilt(t *testing.T) {
	t.Parallel()
	c, live := corpustest.New(16), map[string]*Entry{}
	var a Analyzer
	var changed, built Index
	for range 2000 {
		e := a.Analyze(document(c, c.IntN(200)))
		if c.IntN(3) == 0 {
			changed.Remove(e.id)
			delete(live, e.id)
		} else {
			changed.Put(e, Record{0.5, 0.5})
			live[e.id] = e
		}
	}
	for _, e := range live {
		built.Put(e, Record{0.5, 0.5})
	}
	for _, q := range []Query{{}, {Text: c.Text(9)}, {Embedding: c.Embedding()}, {Text: c.Text(9), Embedding: c.Embedding(), Facets: [][]string{{"1", "2"}}}} {
		q.Class, q.Limit = 1, 1000
		want := places(built.Search(q))
		var got []Place
		for q.Limit = 7; len(got) < len(want); q.After = &got[len(got)-1] {
			got = append(got, places(changed.Search(q))...)
		}
		if len(want) < 10 || !reflect.DeepEqual(got, want) {
			t.Errorf("%q in pages\n got %v\nwant %v", q.Text, got, want)
		}
	}

	for id := range live {
		changed.Remove(id)
	}
	if left := len(changed.terms.ids) + len(changed.facets.ids) + len(changed.EmbeddingSizes()) + changed.totalLength; left > 0 || len(changed.tiebreaks) > 200 {
		t.Errorf("an emptied index holds %d things and %d slots", left, len(changed.tiebreaks))
	}
}

func TestEveryNearCopyIsATwinAndNothingElseIs(t *testing.T) {
	t.Parallel()
	c := corpustest.New(64)
	var a Analyzer
	var x Index
	documents := make([]Document, 1000)
	for i := range documents {
		documents[i] = document(c, i)
		x.Put(a.Analyze(documents[i]), Record{0.5, 0.5})
	}
	for _, d := range documents[:100] {
		reworded := Document{Name: strings.ToUpper(d.Name), Description: d.Description + c.Text(8), Reasoning: c.Text(30)}
		for _, copied := range []Document{reworded, {Name: c.Text(5), Embedding: c.Near(d.Embedding, 0.3)}} {
			if twins := x.Twins(a.Analyze(copied), 1, nil); len(twins) != 1 || twins[0].ID != d.ID {
				t.Errorf("a copy of %s has the twins %v", d.ID, twins)
			}
		}
		if twins := x.Twins(a.Analyze(d), 1, nil); twins != nil {
			t.Errorf("%s has the twins %v", d.ID, twins)
		}
	}
}

// recall returns the share of the truly nearest ten that searches find.
func recall(x *Index, queries int, embedding func() []float64) float64 {
	found := 0
	for range queries {
		q := Query{Class: 1, Embedding: embedding(), Limit: 10}
		target, _ := embed(q.Embedding)
		cosines := make([]float64, len(x.contents))
		for slot, c := range x.contents {
			cosines[slot] = target.cosine(c.vector)
		}
		slices.Sort(cosines)
		for _, h := range x.Search(q) {
			if h.Cosine >= cosines[len(cosines)-q.Limit] {
				found++
			}
		}
	}
	return float64(found) / float64(10*queries)
}

func TestTheShortlistKeepsTheNearest(t *testing.T) {
	t.Parallel()
	c := corpustest.New(32)
	var x Index
	for i := range 2 * shortlistByEmbedding {
		e := &Entry{tiebreak: tiebreak{id: fmt.Sprint(i)}, class: 1}
		e.vector, e.sketch = embed(c.Embedding())
		x.Put(e, Record{0.5, 0.5})
	}
	if got := recall(&x, 10, c.Embedding); got < 0.99 {
		t.Errorf("recall is %v", got)
	}
}

func BenchmarkIndex(b *testing.B) {
	const size = 100_000
	c := corpustest.New(384)
	var a Analyzer
	var x Index
	for i := range size {
		x.Put(a.Analyze(document(c, i)), Record{0.5, 0.5})
	}
	each := func(name string, do func(Document)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do(document(c, c.IntN(size)))
			}
		})
	}
	each("text", func(d Document) { x.Search(Query{Class: 1, Text: d.Name, Limit: 11}) })
	each("embedding", func(d Document) { x.Search(Query{Class: 1, Embedding: d.Embedding, Limit: 11}) })
	each("both", func(d Document) { x.Search(Query{Class: 1, Text: d.Name, Embedding: d.Embedding, Limit: 11}) })
	each("filter", func(d Document) { x.Search(Query{Class: 1, Facets: [][]string{d.Facets}, Limit: 11}) })
	each("twins", func(d Document) { x.Twins(new(Analyzer).Analyze(d), 1, nil) })
	each("replace", func(d Document) { x.Put(new(Analyzer).Analyze(d), Record{0.5, 0.5}) })
	b.Run("recall", func(b *testing.B) {
		b.ReportMetric(recall(&x, b.N, c.Embedding), "near-a-topic")
		b.ReportMetric(recall(&x, b.N, func() []float64 { return c.Near(make([]float64, 384), 1) }), "at-random")
	})
}
