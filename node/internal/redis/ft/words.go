package ft

import (
	"strings"
	"unicode/utf8"
)

// Text is split as Redis documents it, since clients build their queries on that.

var usualStopWords = setOfWords(strings.Fields(
	"a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with"))

func setOfWords(words []string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words {
		set[lowerCase(word)] = true
	}
	return set
}

// lowerCase leaves binary data as it is, where strings.ToLower would make different bytes equal.
func lowerCase(text string) string {
	if !utf8.ValidString(text) {
		return text
	}
	return strings.ToLower(text)
}

// inWord reports whether a byte is part of a word. Every other is a separator, unless it follows a backslash.
func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c >= utf8.RuneSelf
}

// startsWithEscape reports whether a text starts with a backslash and the separator that it escapes.
func startsWithEscape(text string) bool { return len(text) > 1 && text[0] == '\\' && !inWord(text[1]) }

// cutWord returns the word that a text starts with, which may be empty, without its backslashes.
func cutWord(text string) (word, rest string) {
	end, escapes := 0, false
	for end < len(text) {
		if startsWithEscape(text[end:]) {
			end, escapes = end+1, true
		} else if !inWord(text[end]) {
			break
		}
		end++
	}
	if escapes {
		return unescape(text[:end]), text[end:]
	}
	return text[:end], text[end:]
}

func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if startsWithEscape(text[i:]) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// wordsOf returns a text's words in lower case, but for stop words.
func wordsOf(text string, stopWords map[string]bool) (words []string) {
	for text != "" {
		word, rest := cutWord(text)
		if word == "" {
			text = text[1:]
			continue
		}
		if word, text = lowerCase(word), rest; !stopWords[word] {
			words = append(words, word)
		}
	}
	return words
}

// withinEdits reports whether at most so many insertions, deletions and replacements turn one word into the other.
func withinEdits(a, b string, edits int) bool {
	for a != "" && b != "" {
		x, aSize := utf8.DecodeRuneInString(a)
		y, bSize := utf8.DecodeRuneInString(b)
		if x != y {
			return edits > 0 && (withinEdits(a[aSize:], b[bSize:], edits-1) || withinEdits(a[aSize:], b, edits-1) || withinEdits(a, b[bSize:], edits-1))
		}
		a, b = a[aSize:], b[bSize:]
	}
	left := a + b // one of them is empty
	return len(left) <= edits*utf8.UTFMax && utf8.RuneCountInString(left) <= edits
}
