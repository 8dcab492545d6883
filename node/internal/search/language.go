package search

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
	"golang.org/x/text/unicode/norm"
)

// Language says how to stem words in the Latin script, which does not settle their language. An unknown one is English.
type Language string

// English is the default language.
const English Language = "english"

type stemmer func(*snowballstem.Env) bool

var (
	byLanguage = map[Language]stemmer{
		"danish": danish.Stem, "dutch": dutch.Stem, "finnish": finnish.Stem, "french": french.Stem, "german": german.Stem,
		"hungarian": hungarian.Stem, "irish": irish.Stem, "italian": italian.Stem, "norwegian": norwegian.Stem,
		"portuguese": portuguese.Stem, "romanian": romanian.Stem, "spanish": spanish.Stem, "swedish": swedish.Stem,
		"turkish": turkish.Stem,
	}
	byScript = map[*unicode.RangeTable]stemmer{unicode.Cyrillic: russian.Stem, unicode.Arabic: arabic.Stem, unicode.Tamil: tamil.Stem}

	// The stemmers know only one of each pair of letters. Russian ones may also have a mark of stress.
	stemmersLetters = strings.NewReplacer("ё", "е", "\u0301", "", "ș", "ş", "ț", "ţ")
)

func (s stemmer) stem(word string) string {
	env := snowballstem.NewEnv(word)
	s(env)
	return Fold(cmp.Or(env.Current(), word))
}

// stems returns the terms of a word. Stemmers need accents, which writers leave
// out. So a word has a second term if it would have another stem without them.
func (l Language) stems(word string) []string {
	folded, s := Fold(word), byLanguage[l]
	if first, _ := utf8.DecodeRuneInString(folded); first >= utf8.RuneSelf {
		for script, own := range byScript {
			if unicode.Is(script, first) {
				return []string{own.stem(lowerCase(word))}
			}
		}
	}
	if s == nil {
		return []string{Stem(cmp.Or(baseForms[folded], folded))}
	}
	bare, accented := s.stem(folded), s.stem(lowerCase(word))
	if bare == accented {
		return []string{bare}
	}
	return []string{bare, accented}
}

func lowerCase(word string) string {
	return stemmersLetters.Replace(norm.NFC.String(strings.ToLower(word)))
}
