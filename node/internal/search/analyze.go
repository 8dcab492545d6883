package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

const (
	// MaxFieldBytes is how much of each text is read.
	MaxFieldBytes  = 16 << 10
	maxWordBytes   = 128
	maxKnownTokens = 100_000

	nameWeight, keywordWeight, bodyWeight = 3, 2, 1
)

// Clip returns at most the first n bytes of a text, and no part of a character.
func Clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Analyzer makes entries. It remembers the words that it has stemmed, so one
// goroutine should use it for a run of documents and then drop it.
type Analyzer struct{ known map[string]token }

// token is what one run of letters comes to.
type token struct {
	terms []string // to be found by
	words []uint32 // hashes, to be compared by
}

// Analyze prepares a document for Put or Twins.
func (a *Analyzer) Analyze(d Document) *Entry {
	e := &Entry{
		tiebreak: tiebreak{id: d.ID, confidence: d.Confidence},
		class:    d.Class,
		content:  content{name: d.Name, subjects: d.Subjects},
	}
	places := make(map[string]int, 64)
	read := func(text string, weight int) (hashes []uint32) {
		for run := range runs(Clip(text, MaxFieldBytes)) {
			t := a.token(run)
			for _, term := range t.terms {
				place, seen := places[term]
				if !seen {
					place, e.terms = len(e.terms), append(e.terms, weighted{term: term})
					places[term] = place
				}
				e.terms[place].weight += weight
				e.length += uint32(weight)
			}
			hashes = append(hashes, t.words...)
		}
		return hashes
	}
	gist := set(read(d.Name, nameWeight), read(d.Description, bodyWeight))
	e.wording = wording{gist, set(gist, read(d.Reasoning, bodyWeight), read(d.Code, bodyWeight))}
	read(d.Keywords, keywordWeight)
	read(d.Context, bodyWeight)
	e.signatures = signatures{sign(e.wording.gist), sign(e.wording.whole)}

	for _, facet := range slices.Compact(slices.Sorted(slices.Values(d.Facets))) {
		e.facets = append(e.facets, weighted{term: facet})
	}
	e.vector, e.sketch = embed(d.Embedding)
	return e
}

func set(lists ...[]uint32) []uint32 {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Clone(slices.Compact(all))
}

func (a *Analyzer) token(run string) token {
	t, known := a.known[run]
	if known {
		return t
	}
	var compared []string
	if isUnspaced(run) {
		characters, pairs := grams(run)
		t.terms, compared = slices.Concat(characters, pairs), searchedGrams(run)
	} else {
		t.terms = identifierTerms(run)
		compared = t.terms[:1]
		if strings.Contains(run, "_") { // letter case must not matter here, so only this parts words
			compared = stems(strings.FieldsFunc(run, func(r rune) bool { return r == '_' }))
		}
	}
	for _, word := range compared {
		t.words = append(t.words, uint32(xxhash.Sum64String(word)))
	}
	if a.known == nil || len(a.known) == maxKnownTokens {
		a.known = map[string]token{}
	}
	a.known[strings.Clone(run)] = t
	return t
}

// runs yields the words and identifiers of a text, and each run of a script that is written without spaces.
func runs(text string) iter.Seq[string] {
	if !IsASCII(text) {
		text = Clip(norm.NFKC.String(text), 2*MaxFieldBytes) // one ligature can stand for a phrase
	}
	return func(yield func(string) bool) {
		for {
			start := strings.IndexFunc(text, InWord)
			if start < 0 {
				return
			}
			text = text[start:]
			unspaced := isUnspaced(text)
			end := strings.IndexFunc(text, func(r rune) bool { return !InWord(r) && r != '_' || unspacedRune(r) != unspaced })
			if end < 0 {
				end = len(text)
			}
			if end == 1 && unicode.IsLetter(rune(text[0])) { // C++ and C# are not C
				end = len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[1:], "++"), "#"))
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func unspacedRune(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.IsOneOf(unspacedScripts, r))
}

func isUnspaced(run string) bool {
	first, _ := utf8.DecodeRuneInString(run)
	return unspacedRune(first)
}

func grams(run string) (characters, pairs []string) {
	characters = strings.Split(run, "")
	for i := 1; i < len(characters); i++ {
		pairs = append(pairs, characters[i-1]+characters[i])
	}
	return characters, pairs
}

// searchedGrams are pairs where there are any, since one shared character means little.
func searchedGrams(run string) []string {
	characters, pairs := grams(run)
	if len(pairs) == 0 {
		return characters
	}
	return pairs
}

// identifierTerms returns the term of the whole, then those of its parts if it has several.
func identifierTerms(run string) []string {
	parts := split(run)
	if len(parts) == 1 {
		return stems(parts)
	}
	return stems(append([]string{strings.Join(parts, "")}, parts...))
}

func stems(spellings []string) []string {
	terms := make([]string, len(spellings))
	for i, word := range spellings {
		terms[i] = Stem(Fold(Clip(word, maxWordBytes)))
	}
	return terms
}

// split parts select_related, selectRelated, HTTPServer and sha256, but not URLs.
func split(identifier string) (parts []string) {
	for piece := range strings.FieldsFuncSeq(identifier, func(r rune) bool { return r == '_' }) {
		r, start := []rune(piece), 0
		for i := 1; i < len(r); i++ {
			endsAcronym := unicode.IsUpper(r[i-1]) && i+1 < len(r) && unicode.IsLower(r[i+1]) && (r[i+1] != 's' || i+2 < len(r))
			if unicode.IsUpper(r[i]) && (unicode.IsLower(r[i-1]) || endsAcronym) || unicode.IsDigit(r[i]) != unicode.IsDigit(r[i-1]) {
				parts, start = append(parts, string(r[start:i])), i
			}
		}
		parts = append(parts, string(r[start:]))
	}
	return parts
}

// asked is a term of a query, and the word that it came from.
type asked struct{ term, word string }

var stopWords = strings.Fields("a an and are as at be by do for from how i in is it of on or s t that the this to we what with")

// queryTerms returns each term once. It leaves out stop words, unless there is nothing else.
func queryTerms(query string) []asked {
	var telling, stopped []asked
	seen := map[string]bool{}
	for run := range runs(query) {
		terms, list := identifierTerms, &telling
		if isUnspaced(run) {
			terms = searchedGrams
		} else if slices.Contains(stopWords, strings.ToLower(run)) {
			list = &stopped
		}
		for _, term := range terms(run) {
			if !seen[term] {
				seen[term], *list = true, append(*list, asked{term, run})
			}
		}
	}
	if len(telling) == 0 {
		return stopped
	}
	return telling
}
