package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// IsASCII reports whether the text has nothing but ASCII.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// InWord reports whether r is a letter or a digit, or a mark that belongs to one.
func InWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
}

// plainLetters are those whose accent Unicode does not take apart.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe")

// Fold removes letter case, accents and differences of width. It keeps the marks
// that spell vowels and voicing, as in Devanagari and Japanese.
func Fold(text string) string {
	if IsASCII(text) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text)))
	return plainLetters.Replace(norm.NFC.String(bare))
}

// irregular joins the nouns that Snowball keeps apart from their adjectives.
var irregular = map[string]string{
	"safeti": "safe", "simplic": "simpl", "privaci": "privat", "accuraci": "accur", "stabil": "stabl",
}

// Stem returns the English stem of a folded word. A word in another script is its own stem.
func Stem(word string) string {
	if !IsASCII(word) {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	if stem, ok := irregular[env.Current()]; ok {
		return stem
	}
	return env.Current()
}
