package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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
