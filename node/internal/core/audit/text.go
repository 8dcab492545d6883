package audit

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"folkmoot/node/internal/op"
)

// text is words that an erasure may drop, while the chain keeps the commitment to them. It has one of three forms:
//   - whole: the words and one salt, which can only go together;
//   - divisible: for each word in turn, Salt has its own salt or, if the word is op.Erased, its own commitment;
//   - dropped: only the Commitment.
type text struct {
	_          struct{} `cbor:",toarray"`
	Words      []string
	Salt       []byte
	Commitment []byte
}

const saltBytes = 16

// divisibleTag starts the commitment of a divisible text. It is no salt's length, so the forms cannot pass for each other.
const divisibleTag = "words"

// salts are random bytes that were drawn ahead, since drawing many costs little more than drawing one.
type salts []byte

func newSalts(size int) *salts {
	s := make(salts, size)
	rand.Read(s)
	return &s
}

// take uses up some of the bytes, or draws others if too few are left.
func (s *salts) take(size int) (salt []byte) {
	if size > len(*s) {
		return *newSalts(size)
	}
	salt, *s = (*s)[:size:size], (*s)[size:]
	return salt
}

func newText(words []string, divisible bool, from *salts) text {
	size := saltBytes
	if divisible {
		size = saltSize(words...)
	}
	return text{Words: words, Salt: from.take(size)}
}

// saltSize returns how much of a divisible text's Salt belongs to the words.
func saltSize(words ...string) (size int) {
	for _, word := range words {
		if word == op.Erased {
			size += sha256.Size
		} else {
			size += saltBytes
		}
	}
	return size
}

func (t text) divisible() bool { return len(t.Salt) > saltBytes && len(t.Salt) == saltSize(t.Words...) }

func commit(first []byte, words ...string) []byte {
	sum := sha256.Sum256(appendWords(appendWords(make([]byte, 0, 256), string(first)), words...))
	return sum[:]
}

func (t text) commitment() []byte {
	switch {
	case len(t.Words) == 0:
		return t.Commitment
	case !t.divisible():
		return commit(t.Salt, t.Words...)
	}
	each, rest := make([]string, len(t.Words)), t.Salt
	for i, word := range t.Words {
		own := rest[:saltSize(word)]
		if rest = rest[len(own):]; word != op.Erased {
			own = commit(own, word)
		}
		each[i] = string(own)
	}
	return commit([]byte(divisibleTag), each...)
}

// dropped keeps only the commitment, which without the salt tells nothing.
func (t text) dropped() text { return text{Commitment: t.commitment()} }

// reducedTo drops each word that is op.Erased among those given. If the text cannot lose only those, it loses all.
func (t text) reducedTo(words []string) text {
	switch {
	case len(t.Words) == 0 || slices.Equal(t.Words, words):
		return t
	case !t.divisible() || allErased(words):
		return t.dropped()
	}
	reduced, rest := text{Words: words}, t.Salt
	for i, word := range t.Words {
		own := rest[:saltSize(word)]
		if rest = rest[len(own):]; word != words[i] {
			own = commit(own, word)
		}
		reduced.Salt = append(reduced.Salt, own...)
	}
	return reduced
}

func allErased(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return word != op.Erased })
}

func (t text) first() string {
	if len(t.Words) == 0 {
		return op.Erased
	}
	return t.Words[0]
}
