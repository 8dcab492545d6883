package search

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// MaxFieldBytes is how much of each text is read.
	MaxFieldBytes  = 16 << 10
	maxWordBytes   = 128
	maxKnownTokens = 100_000
)

// Analyzer turns documents into terms. It remembers the words that it has
// stemmed, so one goroutine should use it for a run of documents of one index, and then drop it.
type Analyzer struct {
	known  map[string]*token
	stems  map[string]string // of attributes' words, which are all in one language
	places map[string]int    // of the current entry's terms
}

// entry is a document after analysis.
type entry struct {
	// terms are distinct, and ordered as in stored.
	terms                 []weighted
	gistWords, wholeWords int
	length                int
	asks                  bool // it is in a thread, and has a question
	signatures            signatures
	fingerprint           uint64
	attributes            *storedAttributes
}

// weighted is a term, and how much of it a document has.
type weighted struct {
	term   string
	weight int
	role   Role // Gist or Detail, if twins are compared by it
}

// token is what one run of letters comes to.
type token struct {
	terms     []string // to be found by; the first stands for the whole
	words     []string // to be compared by
	spellings []string // the terms of its words that differ from their stems
}

func (a *Analyzer) analyze(d *Document, language Language) *entry {
	if clear(a.places); a.places == nil {
		a.places = map[string]int{}
	}
	e := &entry{terms: make([]weighted, 0, 32)}
	for _, f := range d.Fields {
		text := Clip(f.Text, MaxFieldBytes)
		e.asks = e.asks || d.Thread != "" && strings.ContainsAny(text, "?？؟")
		for run := range runs(text) {
			a.addToken(e, a.token(run, language), f)
		}
	}
	for run := range runs(Clip(d.Speaker, MaxFieldBytes)) {
		a.termOf(e, speakerTerm(run)).weight = 1
	}
	for _, term := range dateTerms(d.At) {
		a.termOf(e, term).weight = 1
	}
	for _, facet := range d.Facets {
		a.termOf(e, facetMark+facet)
	}
	if d.Thread != "" {
		a.termOf(e, threadMark+d.Thread)
	}
	a.addAttributes(e, d.Attributes)
	e.gistWords = moveToFront(e.terms, Gist)
	e.wholeWords = e.gistWords + moveToFront(e.terms[e.gistWords:], Detail)
	e.signatures = e.sign()
	return e
}

func (a *Analyzer) addToken(e *entry, t *token, f Field) {
	weight := cmp.Or(f.Weight, 1)
	if f.Role == Name {
		a.termOf(e, t.terms[0]).weight += weight
		return
	}
	for _, term := range t.terms {
		a.termOf(e, term).weight += weight
	}
	if f.Role != Aside {
		e.length += weight * len(t.terms)
	}
	for i := 0; f.Starts && i < len(t.spellings); i++ {
		a.termOf(e, t.spellings[i]).weight += weight
	}
	for i := 0; (f.Role == Gist || f.Role == Detail) && i < len(t.words); i++ {
		if w := a.termOf(e, t.words[i]); w.role != Gist {
			w.role, w.weight = f.Role, max(w.weight, 1)
		}
	}
}

// termOf returns an entry's term, which it adds if need be.
func (a *Analyzer) termOf(e *entry, term string) *weighted {
	place, seen := a.places[term]
	if !seen {
		place, e.terms = len(e.terms), append(e.terms, weighted{term: term})
		a.places[term] = place
	}
	return &e.terms[place]
}

func moveToFront(terms []weighted, role Role) (moved int) {
	for i := range terms {
		if terms[i].role == role {
			terms[moved], terms[i] = terms[i], terms[moved]
			moved++
		}
	}
	return moved
}

func (a *Analyzer) token(run string, language Language) *token {
	if t := a.known[run]; t != nil {
		return t
	}
	t := &token{}
	if isUnspaced(run) {
		characters, pairs := grams(run)
		t.terms, t.words = slices.Concat(characters, pairs), searchedGrams(run)
	} else {
		for _, word := range identifierWords(run) {
			stems := language.stems(word)
			if t.terms = append(t.terms, stems...); !strings.HasPrefix(stems[0], Fold(word)) {
				t.spellings = append(t.spellings, spellingMark+Fold(word))
			}
		}
		t.words = t.terms[:1]
		if strings.Contains(run, "_") { // letter case must not matter here, so only this parts words
			t.words = nil
			for word := range strings.FieldsFuncSeq(run, func(r rune) bool { return r == '_' }) {
				t.words = append(t.words, language.stems(Clip(word, maxWordBytes))[0])
			}
		}
	}
	if a.known == nil || len(a.known) == maxKnownTokens {
		a.known = map[string]*token{}
	}
	a.known[strings.Clone(run)] = t
	return t
}

// identifierWords returns a word, or an identifier as one word and then its parts.
func identifierWords(run string) []string {
	words := split(run)
	if len(words) > 1 {
		words = slices.Insert(words, 0, strings.Join(words, ""))
	}
	for i, word := range words {
		words[i] = Clip(word, maxWordBytes)
	}
	return words
}

func speakerTerm(run string) string { return speakerMark + Fold(Clip(run, maxWordBytes)) }
