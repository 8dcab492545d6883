package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	twinWording = 0.75
	twinCosine  = 0.95
	// Shared reasoning may be boilerplate, so it counts only beside a like gist, or if it is long.
	likeGist, longPassage = 0.5, 20

	twinCandidates = 16 // for each of the three measures

	// Each is more than four standard deviations above the distance at which two documents are only just twins.
	maxSignatureDistance, maxHeadDistance, maxSketchDistance = 44, 27, 84
)

// wording is the sets of a document's words, as ordered hashes.
type wording struct {
	gist  []uint32 // of its name and description
	whole []uint32 // with its reasoning and code
}

func dice(a, b []uint32) (coefficient float64, shared int) {
	shared = len(intersect(a, b))
	return 2 * float64(shared) / float64(max(1, len(a)+len(b))), shared
}

// similarity is zero unless the two are twins.
func (c *content) similarity(other *content) (best float64) {
	gist, _ := dice(c.wording.gist, other.wording.gist)
	whole, shared := dice(c.wording.whole, other.wording.whole)
	if gist >= twinWording || whole >= twinWording && (gist >= likeGist || shared >= longPassage) {
		best = max(gist, whole)
	}
	if len(c.vector) == len(other.vector) {
		if cosine := c.vector.cosine(other.vector); cosine >= twinCosine {
			best = max(best, cosine)
		}
	}
	return round(best, 1e3)
}

// signature is one bit from each of 128 MinHashes of a set. Two differ in half
// of (1 − their Jaccard index) of their bits, whatever the words.
type signature [2]uint64

type signatures struct{ gist, whole signature }

func sign(set []uint32) (s signature) {
	for i := range 128 {
		multiplier, least := mix(uint64(i))|1, uint64(math.MaxUint64)
		for _, word := range set {
			least = min(least, uint64(word)*multiplier)
		}
		s[i/64] |= mix(least) & 1 << (i % 64)
	}
	return s
}

func (s *signature) distance(o *signature) int {
	return bits.OnesCount64(s[0]^o[0]) + bits.OnesCount64(s[1]^o[1])
}

// Twin is a near-duplicate.
type Twin struct {
	ID, Name   string
	Class      Class
	Subjects   []string
	Similarity float64
}

// Twins returns the documents of a class that nearly repeat the entry, the closest first.
// One with the entry's own id is left out, and so is one with subjects that is not visible.
func (x *Index) Twins(e *Entry, class Class, visible func(id string) bool) (twins []Twin) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	passes := func(slot int) bool {
		return x.classes[slot]&class != 0 && (len(x.contents[slot].subjects) == 0 || visible(x.tiebreaks[slot].id))
	}
	for _, slot := range set(x.likeInWording(e, passes), x.likeInEmbedding(e, passes)) {
		s, c := x.tiebreaks[slot], x.contents[slot]
		if similarity := e.similarity(c); similarity > 0 && s.id != e.id {
			twins = append(twins, Twin{s.id, c.name, x.classes[slot], c.subjects, similarity})
		}
	}
	slices.SortFunc(twins, func(a, b Twin) int { return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.ID, b.ID)) })
	return twins
}

func (x *Index) likeInWording(e *Entry, passes func(slot int) bool) []uint32 {
	gists, wholes := newShortlist(twinCandidates, maxSignatureDistance), newShortlist(twinCandidates, maxSignatureDistance)
	all, own := x.signatures, e.signatures
	for slot := range all {
		s := &all[slot]
		if d := s.gist.distance(&own.gist); d < gists.bound && passes(slot) {
			gists.offer(slot, d)
		}
		if d := s.whole.distance(&own.whole); d < wholes.bound && passes(slot) {
			wholes.offer(slot, d)
		}
	}
	return append(gists.slots(), wholes.slots()...)
}

func (x *Index) likeInEmbedding(e *Entry, passes func(slot int) bool) []uint32 {
	if e.vector == nil {
		return nil
	}
	near, v, head := newShortlist(twinCandidates, maxSketchDistance), &x.vectors, e.sketch.head()
	for slot := range v.heads {
		if v.heads[slot].distance(&head) > maxHeadDistance || int(v.sizes[slot]) != len(e.vector) {
			continue
		}
		if d := v.sketches[slot].distance(&e.sketch); d < near.bound && passes(slot) {
			near.offer(slot, d)
		}
	}
	return near.slots()
}
