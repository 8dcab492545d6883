package search

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/tidwall/btree"
)

// Attributes are the typed values of a document in an index that has a schema. A [Condition] finds documents by them.
// They are terms in the same dictionary as any other, so a range or a prefix is a run of neighbours there.
type Attributes struct {
	// Terms are found only whole. Each comes from a method of [Attribute].
	Terms []string
	Texts []Text
	// Boost multiplies the document's score.
	Boost float64
	// Until is the cluster time at which some of the document expires, or zero.
	Until int64
	// Unfit marks a document that does not fit the schema. It is counted apart, and matches nothing.
	Unfit bool
	// Data comes back with each match, and has what a [Readable] needs besides the record's key.
	Data any
}

// Text is the words of one value, in order.
type Text struct {
	Attribute Attribute
	Words     []string
	// Language, if set, also files each word under its stem.
	Language Language
}

// Attribute is a field's position in its schema.
type Attribute uint16

// An attribute's term is attributeMark, the attribute's number, one byte for the kind of term, and then its text.
const attributeMark, termHeadBytes = "\x10", 4

// unfitTerm lists the unfit documents.
const unfitTerm = attributeMark

func (a Attribute) head(kind byte) string {
	return string([]byte{attributeMark[0], byte(a >> 8), byte(a), kind})
}

// Term returns the term of a word, a tag, or the result of [Ordered].
func (a Attribute) Term(text string) string { return a.head('t') + text }

// Stem returns the term of the words that have this stem, and differ from it.
func (a Attribute) Stem(stem string) string { return a.head('s') + stem }

// Missing returns the term of a document that has no value for the attribute.
func (a Attribute) Missing() string { return a.head('m') }

// Ordered returns eight bytes that sort as the number does.
func Ordered(n float64) string {
	bits := math.Float64bits(n) | 1<<63 // which also joins the two zeros
	if n < 0 {
		bits = ^bits
	}
	return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), bits))
}

// Unordered reverses Ordered, for the first eight bytes of a text.
func Unordered(text string) float64 {
	bits := binary.BigEndian.Uint64([]byte(text[:8]))
	if bits>>63 == 0 {
		return -math.Float64frombits(^bits &^ (1 << 63))
	}
	return math.Float64frombits(bits &^ (1 << 63))
}

// StemOf returns the one stem that an attribute's word is filed under.
func (l Language) StemOf(word string) string {
	if word == "" || len(word) > maxWordBytes {
		return word
	}
	return l.stems(word)[0]
}

// HasStemmer reports whether the language's words are reduced to their stems.
func (l Language) HasStemmer() bool {
	return byLanguage[l] != nil || slices.Contains([]Language{English, "russian", "arabic", "tamil"}, l)
}

func (a *Attributes) hash(h *maphash.Hash) {
	if a == nil {
		return
	}
	write := func(texts []string) {
		maphash.WriteComparable(h, len(texts))
		for _, text := range texts {
			maphash.WriteComparable(h, text)
		}
	}
	maphash.WriteComparable(h, a.Unfit)
	write(a.Terms)
	for _, text := range a.Texts {
		maphash.WriteComparable(h, text.Attribute)
		write(text.Words)
	}
}

// storedAttributes is what the index keeps of a document's attributes, besides their terms.
type storedAttributes struct {
	texts     [][]occurrence
	unfit     bool
	commonest int // how often its commonest word occurs

	boost float64
	until int64
	data  any
}

// occurrence is a word of a text, as two positions among its document's terms. They are equal if the word is its own stem.
type occurrence struct{ word, stem uint32 }

func (a *Analyzer) addAttributes(e *entry, attributes *Attributes) {
	if attributes == nil {
		return
	}
	count := func(term string) uint32 {
		a.termOf(e, term).weight++
		return uint32(a.places[term])
	}
	for _, term := range attributes.Terms {
		count(term)
	}
	s := &storedAttributes{unfit: attributes.Unfit}
	if s.unfit {
		count(unfitTerm)
	}
	for _, text := range attributes.Texts {
		occurrences := make([]occurrence, len(text.Words))
		for i, word := range text.Words {
			at := count(text.Attribute.Term(word))
			occurrences[i], s.commonest = occurrence{at, at}, max(s.commonest, e.terms[at].weight)
			if stem := a.stemOf(word, text.Language); stem != word {
				occurrences[i].stem = count(text.Attribute.Stem(stem))
			}
		}
		s.texts, e.length = append(s.texts, occurrences), e.length+len(occurrences)
	}
	e.attributes = s
}

func (a *Analyzer) stemOf(word string, language Language) string {
	if language == "" {
		return word
	}
	stem, known := a.stems[word]
	if !known {
		if a.stems == nil || len(a.stems) == maxKnownTokens {
			a.stems = map[string]string{}
		}
		stem = language.StemOf(word)
		a.stems[word] = stem
	}
	return stem
}

// Totals describe some documents that have attributes. Words counts those of their texts.
type Totals struct{ Documents, Unfit, Words int }

// expiry is a document's Until, and its slot.
type expiry struct {
	until int64
	slot  uint32
}

func newExpiries() *btree.BTreeG[expiry] {
	earlier := func(a, b expiry) bool { return a.until < b.until || a.until == b.until && a.slot < b.slot }
	return btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})
}

func (x *Index) attachAttributes(slot uint32, a *Attributes) {
	if s := x.documents[slot].attributes; s != nil {
		s.boost, s.until, s.data = a.Boost, a.Until, a.Data
		if x.words += int(x.lengths[slot]); s.until != 0 {
			x.expiries.Set(expiry{s.until, slot})
		}
	}
}

func (x *Index) detachAttributes(slot uint32) {
	if s := x.documents[slot].attributes; s != nil {
		x.words -= int(x.lengths[slot])
		x.expiries.Delete(expiry{s.until, slot})
	}
}
