package pathglob

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// fold gives one spelling to texts that differ only in letter case or normal form.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(text)))
}

// folded returns a glob for the folded forms of what g matches. A negated class such as [!a]
// then refuses both cases of a letter, unless it is to keep all that it matched.
func (g Glob) folded(keepAll bool) Glob {
	alternatives := make([][]segment, len(g.alternatives))
	for i, segments := range g.alternatives {
		alternatives[i] = make([]segment, len(segments), len(segments)+1)
		for j, s := range segments {
			if s != nil {
				alternatives[i][j] = s.folded(keepAll)
			}
		}
	}
	g.alternatives = alternatives
	return g
}

func (s segment) folded(keepAll bool) segment {
	folded := make(segment, 0, len(s))
	var run []byte // of literal characters, which fold together
	endRun := func() {
		for _, char := range fold(string(run)) {
			folded = append(folded, token{char: char})
		}
		run = run[:0]
	}
	for _, t := range s {
		if chars := t.chars(); !t.star && len(chars) == 1 && chars[0].lo == chars[0].hi {
			run = utf8.AppendRune(run, chars[0].lo)
			continue
		}
		if endRun(); !t.star && (keepAll || !t.Meets(token{char: unusual})) {
			t.class = t.class.withLowerCase()
		}
		folded = append(folded, t)
	}
	endRun()
	return folded
}

func (c class) withLowerCase() class {
	all := slices.Clone(c)
	for _, s := range c {
		for _, r := range unicode.CaseRanges {
			lo, hi := max(s.lo, rune(r.Lo)), min(s.hi, rune(r.Hi))
			if rune(r.Lo) > s.hi {
				break
			} else if lo <= hi {
				all = append(all, span{unicode.ToLower(lo), unicode.ToLower(hi)})
			}
		}
	}
	return outside(outside(all))
}
