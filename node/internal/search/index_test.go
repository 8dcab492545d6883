package search

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// corpus makes documents whose words follow Zipf's law, and whose embeddings
// gather around topics and lean one way, as those of real models do.
type corpus struct {
	*rand.Rand
	zipf   *rand.Zipf
	topics [][]float64
}

func newCorpus(size int) *corpus {
	c := &corpus{Rand: rand.New(rand.NewPCG(1, 2))}
	c.zipf = rand.NewZipf(c.Rand, 1.1, 2, 50_000)
	lean := c.near(make([]float64, size), 1)
	for range 200 {
		c.topics = append(c.topics, c.near(lean, 0.7))
	}
	return c
}

func (c *corpus) near(centre []float64, spread float64) []float64 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += spread * c.NormFloat64()
	}
	return v
}

func (c *corpus) embedding() []float64 { return c.near(c.topics[c.IntN(len(c.topics))], 1) }

func (c *corpus) text(length int) string {
	var text []byte
	for range length {
		for n := c.zipf.Uint64() + 26; n > 0; n /= 26 {
			text = append(text, byte('a'+n%26))
		}
		text = append(text, ' ')
	}
	return string(text)
}

func (c *corpus) document(i int) Document {
	return Document{
		ID: fmt.Sprint("p", i), Class: 1, Name: c.text(5), Description: c.text(25), Reasoning: c.text(30),
		Embedding: c.embedding(), Facets: []string{fmt.Sprint(i % 7)},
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
	c, live := newCorpus(16), map[string]*Entry{}
	var a Analyzer
	var changed, built Index
	for range 2000 {
		e := a.Analyze(c.document(c.IntN(200)))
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
	for _, q := range []Query{{}, {Text: c.text(9)}, {Embedding: c.embedding()}, {Text: c.text(9), Embedding: c.embedding(), Facets: [][]string{{"1", "2"}}}} {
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
	c := newCorpus(64)
	var a Analyzer
	var x Index
	documents := make([]Document, 1000)
	for i := range documents {
		documents[i] = c.document(i)
		x.Put(a.Analyze(documents[i]), Record{0.5, 0.5})
	}
	for _, d := range documents[:100] {
		reworded := Document{Name: strings.ToUpper(d.Name), Description: d.Description + c.text(8), Reasoning: c.text(30)}
		for _, copied := range []Document{reworded, {Name: c.text(5), Embedding: c.near(d.Embedding, 0.3)}} {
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
	c := newCorpus(32)
	var x Index
	for i := range 2 * shortlistByEmbedding {
		e := &Entry{tiebreak: tiebreak{id: fmt.Sprint(i)}, class: 1}
		e.vector, e.sketch = embed(c.embedding())
		x.Put(e, Record{0.5, 0.5})
	}
	if got := recall(&x, 10, c.embedding); got < 0.99 {
		t.Errorf("recall is %v", got)
	}
}

func BenchmarkIndex(b *testing.B) {
	const size = 100_000
	c := newCorpus(384)
	var a Analyzer
	var x Index
	for i := range size {
		x.Put(a.Analyze(c.document(i)), Record{0.5, 0.5})
	}
	each := func(name string, do func(Document)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do(c.document(c.IntN(size)))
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
		b.ReportMetric(recall(&x, b.N, c.embedding), "near-a-topic")
		b.ReportMetric(recall(&x, b.N, func() []float64 { return c.near(make([]float64, 384), 1) }), "at-random")
	})
}
