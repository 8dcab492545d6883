package search

import (
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/search/vector"
)

func TestWordsAreFoundInOtherForms(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		language    Language
		query, text string
		found       bool
	}{
		{English, "сервер", "Перезапуск сервера", true},
		{"german", "новый", "нового", true},
		{English, "ёлками", "елка", true},
		{English, "كتاب", "الكتاب", true},
		{English, "buy", "she bought it", true},
		{English, "resume", "résumés", true},
		{English, "Häusern", "das Haus", false},
		{"german", "Häusern", "das Haus", true},
		{"french", "chevaux", "un cheval", true},
		{"spanish", "inyeccion", "la inyección", true},
		{"spanish", "información", "informaciones", true},
		{English, "optimiz", "optimizations", true},
		{English, "kube", "Kubernetes", true},
		{English, "ku", "Kubernetes", false},
		{English, "carpet", "cars", false},
		{English, "what is WHO", "the WHO", true},
		{English, "who is late", "the WHO", false},
	} {
		x := NewIndex(c.language)
		x.Put(new(Analyzer), ref(0), Document{Fields: []Field{{Text: c.text, Starts: true}}})
		if hits := x.Search(Rights{}, Query{Text: c.query, Limit: 1}); len(hits) == 1 != c.found {
			t.Errorf("in %s, %q in %q gives %d hits", c.language, c.query, c.text, len(hits))
		}
	}
}

func TestDatesAreReadFromAQuery(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"on 2023-05-08": "y2023 m5 m5-8", "the 8th of May, 2023": "y2023 m5 m5-8", "Dec 31": "m12 m12-31", "in may": "m5",
		"May 8, 2023": "y2023 m5 m5-8", "in July 2023": "y2023 m7", "during 2023": "y2023", "as of 2023-05": "y2023 m5",
		"we may march to port 2023": "",
	} {
		var got []string
		for _, a := range askedDates(query) {
			if a.share == 1 {
				got = append(got, strings.TrimPrefix(a.term, dateMark))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q names %v, not %s", query, got, want)
		}
	}
}

func TestContextRanksAndSaysWhy(t *testing.T) {
	t.Parallel()
	x := NewIndex(English)
	for i, turn := range []string{
		"a|Ann|Which database failed?", "a|Bob|The one for billing", "a|Ann|Thanks", "a|Bob|Bye", "a|Ann|One more thing: the disk",
		"b|Bob|A disk filled up", "c|Cy|A disk filled up",
	} {
		parts := strings.Split(turn, "|")
		at := epoch.AddDate(0, int(parts[0][0]-'a'), 0)
		x.Put(new(Analyzer), ref(8+i), Document{Thread: parts[0], Speaker: parts[1], Fields: []Field{{Text: parts[2]}}, At: at})
	}
	for _, c := range []struct {
		query  string
		best   int
		reason string
	}{
		{"which database failed", 9, "neighbours"},
		{"disk filled", 14, "text"}, // the newer of two equals
		{"disk filled, said Bob", 13, "speaker"},
		{"disk filled in June", 13, "date"},
	} {
		hits := x.Search(Rights{}, Query{Text: c.query, Context: true, Limit: 2})
		at := slices.IndexFunc(hits, func(h Hit) bool { return h.Ref == ref(c.best) })
		if at < 0 || at > 0 && c.reason != "neighbours" || !strings.Contains(strings.Join(hits[at].Why(), "; "), c.reason+" ") {
			t.Errorf("%q finds %v, and not %d for its %s", c.query, hits, c.best, c.reason)
		}
	}
	hits := x.Search(Rights{}, Query{Text: "database disk", Context: true, Limit: 10})
	rank := func(n int) int { return slices.IndexFunc(hits, func(h Hit) bool { return h.Ref == ref(n) }) }
	if why := strings.Join(hits[rank(12)].Why(), "; "); !strings.Contains(why, "thread ") || strings.Contains(why, "database") { // which only another record has
		t.Errorf("a turn far from the other word of its thread ranks by %s", why)
	}
}

func TestWhyNamesTheWordsOfAHitThatOnlyItsVectorRaised(t *testing.T) {
	t.Parallel()
	x, near := NewIndex(English), vector.New("", []float64{1, 0})
	for n := range leaders {
		x.Put(new(Analyzer), ref(n), Document{Fields: []Field{{Text: "disk full"}}})
	}
	x.Put(new(Analyzer), ref(leaders), Document{Fields: []Field{{Text: "a disk"}}, Vectors: []*vector.Vector{near}, At: epoch})
	hits := x.Search(Rights{}, Query{Text: "disk full", Vector: near, Context: true, Limit: 1})
	if why := strings.Join(hits[0].Why(), "; "); why != "text 0.00 (disk); cosine 1.00" {
		t.Errorf("%v ranks by %s", hits[0].Ref, why)
	}
}
