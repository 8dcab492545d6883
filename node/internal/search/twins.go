package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"folkmoot/node/internal/table"
)

const (
	twinWording = 0.75
	twinCosine  = 0.95
	// Shared detail may be boilerplate, so it counts only beside a like gist, or if it is long.
	likeGist, longPassage = 0.5, 20

	// A search for twins by one set of words looks at the signatures of so many readable documents, and compares so many.
	maxScreened, maxCompared = 8192, 128
	// maxSignatureDistance is more than four standard deviations above the distance at which two documents are only just twins.
	maxSignatureDistance = 44
)

// Twin is a near-duplicate.
type Twin struct {
	Ref        table.Ref
	Part       string
	Similarity float64
}

// Twins returns the readable documents that nearly repeat d, and have one facet from each list. The closest is first.
func (x *Index) Twins(rights Rights, d Document, facets ...[]string) (twins []Twin) {
	e := new(Analyzer).analyze(&d, x.language)
	x.mu.RLock()
	defer x.mu.RUnlock()
	t := twinSearch{Index: x, entry: e, judge: x.judgeFor(rights), facets: facets, similarities: map[uint32]float64{}}
	t.roles = make(map[uint32]Role, e.wholeWords)
	for _, word := range e.terms[:e.wholeWords] {
		if id, known := x.terms.ids[word.term]; known {
			t.roles[id] = word.role
		}
	}
	t.byWords(e.gistWords, gistSet)
	if e.wholeWords > e.gistWords {
		t.byWords(e.wholeWords, wholeSet)
	}
	for _, v := range d.Vectors {
		if v == nil {
			continue
		}
		for _, near := range x.vectors.Within(v, twinCosine, nil) {
			if t.mayRead(near.Slot, x.groupOf[near.Slot]) && t.passes(near.Slot) {
				t.similarities[near.Slot] = max(t.similarities[near.Slot], near.Cosine)
			}
		}
	}
	for slot, similarity := range t.similarities {
		if similarity > 0 {
			twins = append(twins, Twin{x.documents[slot].ref, x.documents[slot].part, round(similarity, 1e-3)})
		}
	}
	slices.SortFunc(twins, func(a, b Twin) int {
		return (&Place{Score: a.Similarity, Ref: a.Ref, Part: a.Part}).compare(&Place{Score: b.Similarity, Ref: b.Ref, Part: b.Part})
	})
	return twins
}

// twinSearch is the work of one call of Twins.
type twinSearch struct {
	*Index
	*judge
	entry  *entry
	roles  map[uint32]Role // of the entry's words, by id
	facets [][]string

	similarities map[uint32]float64 // by slot; zero for one that is no twin
}

func (t *twinSearch) passes(slot uint32) bool {
	has := func(facet string) bool {
		id, known := t.terms.ids[facetMark+facet]
		return known && slices.Contains(t.documents[slot].terms, id)
	}
	return !slices.ContainsFunc(t.facets, func(anyOf []string) bool { return !slices.ContainsFunc(anyOf, has) })
}

// byWords compares the documents that could overlap enough with the entry's first so many words.
// Such a one lacks at most two fifths of them. So it is in one of the shortest lists, and the rest need no look.
func (t *twinSearch) byWords(words int, set wordSet) {
	lists := make([]*postings, words)
	for i := range lists {
		lists[i] = t.terms.find(t.entry.terms[i].term)
	}
	slices.SortStableFunc(lists, func(a, b *postings) int { return cmp.Compare(a.size, b.size) })
	mayLack := int(float64(words) * (1 - twinWording/(2-twinWording)) * (1 + 1e-9))
	screened, compared := 0, 0
	var groups [blockPostings]*group
	var distances [blockPostings]int
	for _, list := range lists[:min(words, mayLack+1)] {
		for _, block := range slices.Backward(list.blocks) {
			for i, p := range block { // with no branch, the processor waits for many slots' memory at once
				groups[i], distances[i] = t.groupOf[p.slot()], t.signatures[p.slot()][set].distance(&t.entry.signatures[set])
			}
			for i, p := range slices.Backward(block) {
				if screened == maxScreened || compared == maxCompared {
					return
				}
				if !t.mayRead(p.slot(), groups[i]) {
					continue
				}
				if screened++; distances[i] <= maxSignatureDistance && t.compare(p.slot()) {
					compared++
				}
			}
		}
	}
}

// compare notes a document's similarity, unless it is known or a filter leaves the document out.
func (t *twinSearch) compare(slot uint32) (noted bool) {
	if _, known := t.similarities[slot]; known || !t.passes(slot) {
		return false
	}
	t.similarities[slot] = t.similarity(&t.documents[slot])
	return true
}

// similarity is zero unless the wording makes the two twins.
func (t *twinSearch) similarity(s *stored) float64 {
	inGists, shared := 0, 0
	for i, id := range s.terms[:s.wholeWords] {
		if role := t.roles[id]; role != 0 {
			if shared++; role == Gist && i < int(s.gistWords) {
				inGists++
			}
		}
	}
	dice := func(shared, sizes int) float64 { return 2 * float64(shared) / float64(max(1, sizes)) }
	gist, whole := dice(inGists, t.entry.gistWords+int(s.gistWords)), dice(shared, t.entry.wholeWords+int(s.wholeWords))
	if gist >= twinWording || whole >= twinWording && (gist >= likeGist || shared >= longPassage) {
		return max(gist, whole)
	}
	return 0
}

// signature is one bit from each of 128 MinHashes of a set. Two differ in half
// of (1 − their Jaccard index) of their bits, whatever the words.
type signature [2]uint64

// signatures are by wordSet.
type signatures [2]signature

// wordSet is the words of a document's gist, or those of its gist and detail.
type wordSet int

const gistSet, wholeSet wordSet = 0, 1

func (e *entry) sign() signatures {
	hashes := make([]uint64, e.wholeWords)
	for i := range hashes {
		hashes[i] = xxhash.Sum64String(e.terms[i].term)
	}
	gist := sign(hashes[:e.gistWords])
	if e.wholeWords == e.gistWords {
		return signatures{gist, gist}
	}
	return signatures{gist, sign(hashes)}
}

func sign(set []uint64) (s signature) {
	for i := 0; i < 128 && len(set) > 0; i++ {
		multiplier, least := mix(uint64(i))|1, uint64(math.MaxUint64)
		for _, word := range set {
			least = min(least, word*multiplier)
		}
		s[i/64] |= mix(least) & 1 << (i % 64)
	}
	return s
}

func (s *signature) distance(o *signature) int {
	return bits.OnesCount64(s[0]^o[0]) + bits.OnesCount64(s[1]^o[1])
}

// mix scatters the bits of a number, alike on every member.
func mix(n uint64) uint64 {
	high, low := bits.Mul64(n^0x9e3779b97f4a7c15, 0xd1342543de82ef95)
	high, low = bits.Mul64(high^low, 0xaf251af3b0f025b5)
	return high ^ low
}
