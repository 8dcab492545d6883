package search

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node/corpustest"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

var epoch = time.Date(2023, time.May, 8, 0, 0, 0, 0, time.UTC)

func ref(n int) table.Ref { return table.Ref{Table: "t", Key: fmt.Sprint("r", n)} }

func pick(c *corpustest.Corpus, choices ...string) string { return choices[c.IntN(len(choices))] }

// randomDocument has a little of everything. Its times and merits are few, so that many documents tie.
func randomDocument(c *corpustest.Corpus) Document {
	d := Document{
		Readers: table.Readers{Key: pick(c, "all", "all", "few", "one")},
		Fields:  []Field{{Text: c.Text(1+c.IntN(8)) + pick(c, "", "?", "optimizations"), Role: Gist, Starts: true}},
		Thread:  pick(c, "", "x", "y", "z"), Speaker: pick(c, "Ann", "Bob", c.Text(1)), At: epoch.AddDate(0, 0, 9*c.IntN(5)),
		Facets: []string{fmt.Sprint(c.IntN(4))}, Merit: &Merit{Common: float64(c.IntN(3)) / 2},
	}
	if c.IntN(4) > 0 {
		d.Vectors = []*vector.Vector{vector.New(pick(c, "", "model"), c.Near(make([]float64, 4), 1))}
	}
	return d
}

func randomQuery(c *corpustest.Corpus) Query {
	q := Query{Context: c.IntN(2) == 0, Limit: 1 + c.IntN(30)}
	if c.IntN(5) > 0 {
		q.Text = c.Text(1+c.IntN(5)) + pick(c, "", "", "Ann", "optimiz", "on 8 May 2023")
	}
	if c.IntN(2) == 0 {
		q.Vector = vector.New(pick(c, "", "model"), c.Near(make([]float64, 4), 1))
	}
	switch c.IntN(6) {
	case 0:
		q.Facets = [][]string{{"1", "2"}}
	case 1:
		q.Without, q.Since = []string{"0"}, epoch.AddDate(0, 0, 9)
	}
	return q
}

// churn puts, replaces and removes records at random, and returns those that are left.
func churn(c *corpustest.Corpus, x *Index, records int) map[table.Ref][]Document {
	left := map[table.Ref][]Document{}
	var a Analyzer
	for range 3 * records {
		r := ref(c.IntN(records))
		documents := slices.Clone(left[r][:c.IntN(1+len(left[r]))]) // these keep their text, but not their readers
		for i := range documents {
			documents[i].Readers = randomDocument(c).Readers
		}
		for range c.IntN(3) {
			d := randomDocument(c)
			d.Part, d.Whole = fmt.Sprint(len(documents)), r
			documents = append(documents, d)
		}
		x.Put(&a, r, documents...)
		left[r] = documents
	}
	return left
}

// The index that holds only what the caller may read is built afresh, in another order, so this also shows that changes leave no trace.
func TestWhatACallerMayNotReadChangesNothing(t *testing.T) {
	t.Parallel()
	c := corpustest.New(4)
	for _, records := range []int{3, 10, 30, 100, 1500} {
		whole, readable := NewIndex(English), NewIndex(English)
		rights := Rights{Among: func(r table.Readers) bool { return r.Key == "all" }, Hidden: []table.Ref{ref(1), ref(2)}}
		var a Analyzer
		left := churn(c, whole, records)
		rights.Sight = &Sight{} // which sees the index before its last changes, and some readers wrongly until they are doubted
		whole.Search(Rights{Among: func(r table.Readers) bool { return r.Key != "one" }, Sight: rights.Sight}, Query{Limit: 1})
		doubts := func(r table.Readers) bool { return r.Key == "few" }
		rights.Doubts = func() (now func(table.Readers) bool) { now, doubts = doubts, nil; return now }
		whole.Search(rights, Query{Limit: 1})
		for range 1 + records/100 {
			r := ref(c.IntN(2 * records))
			left[r] = []Document{randomDocument(c)}[:c.IntN(2)]
			whole.Put(&a, r, left[r]...)
		}
		for r, documents := range left {
			if !slices.Contains(rights.Hidden, r) {
				readable.Put(&a, r, slices.DeleteFunc(documents, func(d Document) bool { return !rights.Among(d.Readers) })...)
			}
		}
		found := 0
		for range 150 {
			q, d, name := randomQuery(c), randomDocument(c), func(facet string) string { return facet }
			ask := func(x *Index, r Rights) []any {
				hits := x.Search(r, q)
				found += len(hits)
				return []any{fmt.Sprint(hits), x.Twins(r, d), x.Census(r, q, "", name), x.VectorSizes(r, "model")}
			}
			if got, want := ask(whole, rights), ask(readable, Rights{}); !reflect.DeepEqual(got, want) {
				t.Fatalf("among %d records, %+v\n got %v\nwant %v", records, q, got, want)
			}
		}
		if records > 10 && found < 1000 {
			t.Errorf("among %d records the queries found only %d hits", records, found)
		}
	}
}

func TestASightJudgesOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	x, asked := NewIndex(English), 0
	put := func(n int) {
		x.Put(new(Analyzer), ref(n), Document{Readers: table.Readers{Key: fmt.Sprint(n)}, Fields: []Field{{Text: "dose"}}})
	}
	for n := range 1000 {
		put(n)
	}
	rights := Rights{Among: func(r table.Readers) bool { asked++; return r.Key == "1000" }, Sight: &Sight{}}
	x.Search(rights, Query{Text: "dose", Limit: 1})
	put(1000)
	for _, most := range []int{64, 0} {
		asked = 0
		if hits := x.Search(rights, Query{Text: "dose", Limit: 5}); len(hits) != 1 || asked > most {
			t.Errorf("it judged %d sets of readers, and found %v", asked, hits)
		}
	}
}

func places(hits []Hit) (all []Place) {
	for _, h := range hits {
		all = append(all, h.Place)
	}
	return all
}

// A search with room for every document passes over none, so it is the plain scan that pages are held against.
func TestPagesAreThoseOfAFullRanking(t *testing.T) {
	t.Parallel()
	c, x := corpustest.New(4), NewIndex(English)
	churn(c, x, 2*windowSlots)
	for range 60 {
		q := randomQuery(c)
		q.Context, q.Limit = false, math.MaxInt32
		want := places(x.Search(Rights{}, q))
		from := c.IntN(2) * c.IntN(len(want)+1)
		if q.Limit = 10; from > 0 {
			q.After = &want[from-1]
		}
		if got, want := places(x.Search(Rights{}, q)), want[from:min(from+10, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("%+v\n got %v\nwant %v", q, got, want)
		}
	}
}

func TestAScanFindsAllThatReachItsFloor(t *testing.T) {
	t.Parallel()
	c, x := corpustest.New(4), NewIndex(English)
	churn(c, x, 2*windowSlots)
	v := x.viewFor(Rights{})
	for range 50 {
		words := v.bm25(v.lookUp(askedTerms(&Query{Text: c.Text(6)}, English)), lengthEffect)
		floor, got, want := points(1+c.IntN(6*pointsPerUnit)), map[uint32]points{}, map[uint32]points{}
		words.scan(v.readable, floor, func(slot uint32, score points) points { got[slot] = score; return floor })
		for slot := range v.readable.backward() {
			if score := words.of(slot); score >= floor {
				want[slot] = score
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("the scan found %d documents, and %d reach its floor", len(got), len(want))
		}
	}
}

func TestRemovedRecordsLeaveNothing(t *testing.T) {
	t.Parallel()
	x := NewIndex(English)
	for r := range churn(corpustest.New(4), x, 1000) {
		x.Put(nil, r)
	}
	left := len(x.terms.ids) + x.terms.sorted.Len() + len(x.groups) + len(x.records) + len(x.wholes) +
		x.threads.Len() + len(x.vectors.Sizes("", nil))
	if left > 0 || len(x.documents) > 2000 {
		t.Errorf("an emptied index holds %d things and %d slots", left, len(x.documents))
	}
	if slices.ContainsFunc(x.terms.lists, func(l termList) bool { return l.term != "" }) ||
		slices.ContainsFunc(x.documents, func(s stored) bool { return s.ref != table.Ref{} || s.terms != nil }) {
		t.Error("an emptied index holds a word or a key")
	}
}

func TestEveryNearCopyIsATwinAndNothingElseIs(t *testing.T) {
	t.Parallel()
	c, x := corpustest.New(64), NewIndex(English)
	document := func(gist, detail string, embedding []float64) Document {
		fields := []Field{{Text: gist, Role: Gist}, {Text: detail, Role: Detail}}
		return Document{Fields: fields, Vectors: []*vector.Vector{vector.New("", embedding)}}
	}
	var a Analyzer
	var gists []string
	var embeddings [][]float64
	for i := range 1000 {
		gists, embeddings = append(gists, c.Text(30)), append(embeddings, c.Embedding())
		x.Put(&a, ref(i), document(gists[i], c.Text(30), embeddings[i]))
	}
	for i := range 100 {
		reworded := document(strings.ToUpper(gists[i])+c.Text(8), c.Text(30), nil)
		for _, copied := range []Document{reworded, document(c.Text(30), "", c.Near(embeddings[i], 0.3))} {
			if twins := x.Twins(Rights{}, copied); len(twins) != 1 || twins[0].Ref != ref(i) {
				t.Errorf("a copy of %d has the twins %v", i, twins)
			}
		}
		if twins := x.Twins(Rights{}, document(c.Text(30), c.Text(30), c.Embedding())); twins != nil {
			t.Errorf("a new text has the twins %v", twins)
		}
	}
}

func BenchmarkWords(b *testing.B) {
	c, x, size := corpustest.New(1), NewIndex(English), 0
	document := func(i int) Document {
		return Document{
			Fields: []Field{{Text: c.Text(20), Role: Gist}}, Thread: fmt.Sprint(i / 20), At: epoch.Add(time.Duration(i) * time.Minute),
		}
	}
	var a Analyzer
	for _, want := range []int{100_000, 1_000_000} {
		for ; size < want; size++ {
			x.Put(&a, ref(size), document(size))
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		each := func(name string, do func(i int)) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					began := time.Now()
					do(c.IntN(size))
					times = append(times, time.Since(began))
				}
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2]), "median-ns")
				b.ReportMetric(float64(memory.HeapAlloc)/float64(size), "heap-B/record")
			})
		}
		for _, words := range []int{2, 5, 10} {
			each(fmt.Sprint(words, "-words"), func(int) { x.Search(Rights{}, Query{Text: c.Text(words), Context: true, Limit: 10}) })
		}
		each("twins", func(i int) { x.Twins(Rights{}, document(i)) })
		each("replace", func(i int) { x.Put(new(Analyzer), ref(i), document(i)) })
	}
}
