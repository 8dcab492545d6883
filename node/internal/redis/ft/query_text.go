package ft

import (
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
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
		return p.inTexts(p.wildcard(p.enclosed("'")))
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
		return p.inTexts(word, affix(anyStart, anyEnd))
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

// termsFinder returns the terms of one field that stand for a word or a tag of a query, which is folded as that field is.
type termsFinder func(f *Field, text string) []search.TermSet

func (p *parser) seek(fields []*Field, text string, termsIn termsFinder) (sets []search.TermSet) {
	p.count(max(1, len(fields)) * (1 + len(text)/bytesPerTerm))
	for _, f := range fields {
		for _, set := range termsIn(f, f.folded(text)) {
			set.Weight = f.weight
			sets = append(sets, set)
		}
	}
	return sets
}

// inTexts seeks a word in the text fields that the clause names.
func (p *parser) inTexts(word string, termsIn termsFinder) search.Condition {
	fields := p.textFields
	if p.fields != nil {
		fields = p.fieldsOfType(Text)
	}
	return &search.Terms{Sets: p.seek(fields, word, termsIn), Scored: true}
}

func exactly(f *Field, text string) []search.TermSet {
	return []search.TermSet{search.Exactly(f.attribute.Term(text))}
}

// stemmed also finds the other forms of a word. The word itself then counts for more than they do, unless it is the stem.
func (p *parser) stemmed(word string) search.Condition {
	if word = lowerCase(word); p.stopWords[word] {
		return nil
	}
	stem := p.language.StemOf(word)
	return p.inTexts(word, func(f *Field, word string) []search.TermSet {
		sets := exactly(f, word)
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
		return p.inTexts("", exactly)
	}
	if pattern, isPattern := strings.CutPrefix(text, "w'"); isPattern && p.dialect > 1 && strings.HasSuffix(pattern, "'") {
		return p.inTexts(p.wildcard(strings.TrimSuffix(pattern, "'")))
	}
	var words []search.Condition
	for _, word := range wordsOf(text, p.stopWords) {
		words = append(words, p.inTexts(word, exactly))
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
	word := p.word()
	if word == "" || !p.takeHere(strings.Repeat("%", edits)) {
		p.fail("a fuzzy term is a word between one, two or three pairs of %")
	}
	return p.inTexts(word, func(f *Field, word string) []search.TermSet {
		return []search.TermSet{f.attribute.Starting("", func(term string) bool { return withinEdits(word, term, edits) })}
	})
}

// affix finds the terms that have a text at their start, at their end, or anywhere.
func affix(anyStart, anyEnd bool) termsFinder {
	has := strings.HasSuffix
	if anyEnd {
		has = strings.Contains
	}
	return func(f *Field, text string) []search.TermSet {
		if !anyStart {
			return []search.TermSet{f.attribute.Starting(text, nil)}
		}
		return []search.TermSet{f.attribute.Starting("", func(term string) bool { return has(term, text) })}
	}
}

// wildcard finds the terms that fit a pattern, in which * stands for any characters and ? for one.
func (p *parser) wildcard(written string) (pattern string, _ termsFinder) {
	if pattern = p.resolve(written); len(pattern) > maxWildcardBytes {
		p.check(op.TooLarge("a wildcard pattern may have at most %d bytes", maxWildcardBytes))
	}
	return pattern, func(f *Field, pattern string) []search.TermSet {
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
