package ft

import (
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/search"
)

const maxEdits = 3

// textClause reads a phrase, a pattern, a fuzzy term, a word, or the star that matches every document.
func (p *parser) textClause() search.Condition {
	switch {
	case p.take(`"`):
		return p.phrase(p.enclosed(`"`))
	case p.dialect > 1 && p.take("'"):
		return p.phrase(p.enclosed("'"))
	case p.dialect > 1 && p.take("w'"):
		return p.inTexts(wildcard(p.resolve(p.enclosed("'"))))
	case p.sees("%"):
		return p.fuzzy()
	}
	anyStart := p.takeHere("*")
	word := p.word()
	switch {
	case word == "" && anyStart:
		return search.And{}
	case word == "":
		p.fail("expected a word")
	}
	if anyEnd := p.takeHere("*"); anyStart || anyEnd {
		return p.inTexts(affix(word, anyStart, anyEnd))
	}
	words := []search.Condition{p.stemmed(word)}
	for p.joinsNextWord() {
		words = append(words, p.stemmed(p.word()))
	}
	return join[search.And](words)
}

// word reads a word or a parameter, or returns "".
func (p *parser) word() (word string) {
	isParam := p.takeHere("$")
	if word, p.rest = cutWord(p.rest); isParam {
		return p.resolve("$" + word)
	}
	return word
}

// joinsNextWord moves to a plain word that belongs in the same clause as the last, if there is one.
// A hyphen or an apostrophe between two words parts them, as it does in a document.
func (p *parser) joinsNextWord() bool {
	before := p.rest
	if !p.takeHere("-") && !p.takeHere("'") && !p.takeHere(".") && p.dialect == 1 {
		p.skipSpace()
	}
	word, rest := cutWord(p.rest)
	switch {
	case word == "" || word == "ismissing":
		p.rest = before
		return false
	case strings.HasPrefix(rest, "*"): // a prefix is a clause of its own
		return false
	}
	return true
}

// termsFinder returns the terms of one field that stand for a word or a tag of a query.
type termsFinder func(f *Field) []search.TermSet

// inTexts seeks a word in the text fields that the clause names.
func (p *parser) inTexts(termsIn termsFinder) search.Condition {
	fields := p.textFields
	if p.fields != nil {
		fields = p.fieldsOfType(Text)
	}
	p.count(len(fields))
	terms := &search.Terms{Scored: true}
	for _, f := range fields {
		for _, set := range termsIn(f) {
			set.Weight = f.weight
			terms.Sets = append(terms.Sets, set)
		}
	}
	return terms
}

func exactly(text string) termsFinder {
	return func(f *Field) []search.TermSet {
		return []search.TermSet{search.Exactly(f.attribute.Term(f.folded(text)))}
	}
}

// stemmed also finds the other forms of a word. The word itself then counts for more than they do, unless it is the stem.
func (p *parser) stemmed(word string) search.Condition {
	if word = lowerCase(word); p.stopWords[word] {
		return nil
	}
	stem := p.language.StemOf(word)
	return p.inTexts(func(f *Field) []search.TermSet {
		sets := exactly(word)(f)
		if f.stemmedIn(p.language) == "" {
			return sets
		}
		if sets = append(sets, search.Exactly(f.attribute.Stem(stem))); stem != word {
			sets = append(sets, search.Exactly(f.attribute.Term(stem)))
		}
		return sets
	})
}

func (p *parser) phrase(text string) search.Condition {
	if text == "" {
		p.needEmpty(p.fields)
		return p.inTexts(exactly(""))
	}
	if pattern, isPattern := strings.CutPrefix(text, "w'"); isPattern && p.dialect > 1 && strings.HasSuffix(pattern, "'") {
		return p.inTexts(wildcard(strings.TrimSuffix(pattern, "'")))
	}
	var words []search.Condition
	for _, word := range wordsOf(text, p.stopWords) {
		words = append(words, p.inTexts(exactly(word)))
	}
	return near(join[search.And](words), 0, true)
}

func (p *parser) needEmpty(fields []*Field) {
	for _, f := range fields {
		if !f.has(indexEmpty) {
			p.check(redisError("Use `INDEXEMPTY` in field creation in order to index and query for empty strings"))
		}
	}
}

func (p *parser) fuzzy() search.Condition {
	edits := 0
	for edits < maxEdits && p.takeHere("%") {
		edits++
	}
	word := lowerCase(p.word())
	if word == "" || !p.takeHere(strings.Repeat("%", edits)) {
		p.fail("a fuzzy term is a word between one, two or three pairs of %")
	}
	return p.inTexts(func(f *Field) []search.TermSet {
		return []search.TermSet{f.attribute.Starting("", func(term string) bool { return withinEdits(word, term, edits) })}
	})
}

// affix finds the terms that have a text at their start, at their end, or anywhere.
func affix(text string, anyStart, anyEnd bool) termsFinder {
	return func(f *Field) []search.TermSet {
		text, has := f.folded(text), strings.Contains
		if !anyStart {
			return []search.TermSet{f.attribute.Starting(text, nil)}
		} else if !anyEnd {
			has = strings.HasSuffix
		}
		return []search.TermSet{f.attribute.Starting("", func(term string) bool { return has(term, text) })}
	}
}

// wildcard finds the terms that fit a pattern, in which * stands for any characters and ? for one.
func wildcard(pattern string) termsFinder {
	return func(f *Field) []search.TermSet {
		pattern := f.folded(pattern)
		literal := pattern[:strings.IndexAny(pattern+"*", `*?\`)]
		return []search.TermSet{f.attribute.Starting(literal, func(term string) bool { return fitsWildcard(pattern, term) })}
	}
}

// fitsWildcard goes by characters, where Redis's globs go by bytes. On a mismatch it lets the last star take one more.
func fitsWildcard(pattern, text string) bool {
	starred, afterStar, taken := false, "", ""
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		literal := pattern
		if startsWithEscape(pattern) {
			literal = pattern[1:]
		}
		switch {
		case strings.HasPrefix(pattern, "*"):
			starred, afterStar, taken, pattern = true, pattern[1:], text, pattern[1:]
		case strings.HasPrefix(pattern, "?"):
			pattern, text = pattern[1:], text[size:]
		case strings.HasPrefix(literal, text[:size]):
			pattern, text = literal[size:], text[size:]
		case starred:
			_, size = utf8.DecodeRuneInString(taken)
			taken = taken[size:]
			pattern, text = afterStar, taken
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}
