package search

import (
	"cmp"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/search/vector"
)

const (
	maxQueryTerms = 64

	// A word of minStartLetters that fewer than fewDocuments have is also taken as the start of others, which count for startShare.
	minStartLetters, fewDocuments, startShare = 3, 20, 0.5
)

// Query asks for the best documents that pass its filters.
type Query struct {
	Text   string
	Vector *vector.Vector

	// A document needs one facet from each list of Facets, and none of Without.
	Facets  [][]string
	Without []string
	// Since and Until bound a document's time, and include it. A zero one sets no bound.
	Since, Until time.Time

	// Context also ranks by threads, speakers and dates, and puts the newest first among equals.
	Context bool
	// FullMerit ranks by Merit.Full, and not by Merit.Common.
	FullMerit bool

	After *Place
	Limit int
}

// termKind is what a term of a query is looked for in.
type termKind uint8

const (
	aWord termKind = iota
	aStart
	aSpeaker
	aDate
)

// asked is a term of a query.
type asked struct {
	term  string
	word  string // as the query has it
	kind  termKind
	share float64 // of its usual weight
}

// askedTerms returns each term of a query once. It leaves out stop words, unless there is nothing else.
func askedTerms(q *Query, language Language) (terms []asked) {
	words := slices.Collect(runs(q.Text))
	if slices.ContainsFunc(words, func(run string) bool { return !isStopWord(run) }) {
		words = slices.DeleteFunc(words, isStopWord)
	}
	for _, run := range words {
		if q.Context {
			terms = append(terms, asked{speakerTerm(run), run, aSpeaker, 1})
		}
		if isUnspaced(run) {
			for _, gram := range searchedGrams(run) {
				terms = append(terms, asked{gram, run, aWord, 1})
			}
			continue
		}
		parts := identifierWords(run)
		for _, part := range parts {
			stems := language.stems(part)
			for _, stem := range stems {
				terms = append(terms, asked{stem, run, aWord, 1 / float64(len(stems))})
			}
		}
		if start := Fold(parts[0]); utf8.RuneCountInString(start) >= minStartLetters && !unicode.IsDigit(rune(last([]byte(start)))) {
			terms = append(terms, asked{start, run, aStart, startShare})
		}
	}
	if q.Context {
		terms = append(terms, askedDates(q.Text)...)
	}
	seen := map[asked]bool{}
	return slices.DeleteFunc(terms, func(t asked) (repeated bool) {
		key := asked{term: t.term, kind: t.kind}
		repeated, seen[key] = seen[key], true
		return repeated
	})
}

// term is an asked term that some readable document has.
type term struct {
	asked
	*postings
	having int     // readable documents
	rarity float64 // BM25's inverse document frequency, times its share
}

// lookUp returns the rarest of the terms that any readable document has, the rarest first.
func (v *view) lookUp(all []asked) (terms []term) {
	speakers, starts := map[string]bool{}, 0
	for _, a := range all {
		t, whole := term{asked: a, postings: v.terms.find(a.term)}, 0
		if a.kind == aStart {
			if starts++; starts > maxQueryTerms {
				continue
			}
			t.postings, whole = v.longerWords(a.term)
		}
		if t.having = v.having(t.postings); t.having == 0 {
			continue
		}
		if a.kind == aSpeaker {
			speakers[a.word] = true
		} else if speakers[a.word] {
			t.share *= nameShare
		}
		t.rarity = t.share * rarity(float64(v.count), float64(t.having+whole))
		terms = append(terms, t)
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.having, b.having) })
	return terms[:min(len(terms), maxQueryTerms)]
}

// longerWords returns the documents that have a word with this start, but for those that have the start as a whole word.
// It also returns how many readable ones do that.
func (v *view) longerWords(start string) (_ *postings, whole int) {
	found, own := &postings{}, v.terms.find(v.language.stems(start)[0])
	if whole = v.having(own); whole >= fewDocuments {
		return found, whole
	}
	var all []posting
	for _, prefix := range []string{start, spellingMark + start} {
		for _, list := range v.terms.startingWith(prefix) {
			for _, block := range list.blocks {
				all = append(all, block...)
			}
		}
	}
	slices.Sort(all)
	for i, p := range all {
		if heaviest := i+1 == len(all) || all[i+1].slot() != p.slot(); heaviest && own.weightOf(p.slot()) == 0 {
			found.add(p)
		}
	}
	return found, whole
}
