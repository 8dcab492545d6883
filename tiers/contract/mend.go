package contract

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An earlier release stored contracts with slips, which nobody can be asked to mend before the next start.
// So Load reads each such resource both as it is written and as it seems to be meant.

// maxMeanings bounds the resources that one slip stands for.
const maxMeanings = 256

// rewrite replaces each match of a pattern.
type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

func newRewrite(pattern, with string) rewrite { return rewrite{regexp.MustCompile(pattern), with} }

func rewritten(text string, rewrites []rewrite) string {
	for _, r := range rewrites {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}

const (
	anyMark    = `(?:key|memory|session|team):`
	quoteMarks = "\"`'‘’‚´＇"
)

var (
	plainSigns = strings.NewReplacer("＊", "*", "／", "/", "＃", "#", "［", "[", "］", "]", "｛", "{", "｝", "}", "：", ":",
		"，", ",", "、", ",", "；", ",", ";", ",", "|", ",")

	// textRewrites are for the whole text. They leave a comma between one resource and the next.
	textRewrites = []rewrite{
		newRewrite(`[“”„‟«»‹›「」＂]`, ""),
		newRewrite(`(?i)\$\{self\}|\$self\b|[<(%]self[>)%]`, self),
		newRewrite(`^(?:[-–—•·]\s*|[*+]\s+)`, ""),
		newRewrite(`\s+([/\\])`, "$1"),
		newRewrite(`([/\\])\s+\*`, "$1*"),
		newRewrite(`(?i)(\*|\.[a-z]{2,4})([`+quoteMarks+`]?)\s+(?:[-–—•·]\s+)?([^#\s])`, "$1$2,$3"),
		newRewrite(`(?i)\s+(`+anyMark+`)`, ",$1"),
		newRewrite(`(\S+[/\\])\s+(?:[-–—•·]\s+)?(\S*[/\\])`, "$1,$2"),
		newRewrite(`([/\\])\s+`, "$1"),
	}
	// itemRewrites are for one resource.
	itemRewrites = []rewrite{
		newRewrite(`^[\s^`+quoteMarks+`]+|[\s$`+quoteMarks+`]+$`, ""),
		newRewrite(`(?i)^keys?\s*:\s*`, "key:"),
		newRewrite(`^(\w+)\s*:\s*`, "$1:"),
	}
	keyRewrites  = []rewrite{newRewrite(`([:/])(?:\.[*+])?$`, "$1*")}
	pathRewrites = []rewrite{
		newRewrite(`\s*\{[\w ]*\}`, self),
		newRewrite(`[/\\](?:\.[*+]?)?$`, "/**"),
		newRewrite(`([^/\\*])\*\*+`, "$1*/**"),
		newRewrite(`\*\*+([^/\\*])`, "**/*$1"),
	}

	choices      = regexp.MustCompile(`\{((?:[^{}]|\{self\})*,(?:[^{}]|\{self\})*)\}`)
	bareWords    = regexp.MustCompile(`^[\pL\pN_ -]+$`)
	unmarkedKey  = regexp.MustCompile(`^\w+:`)
	onlyWildcard = regexp.MustCompile(`^[*?/]*$`)
)

// meanings returns the texts of the resources that a slip seems to stand for. An exception keeps its !.
func meanings(text string) (all []string) {
	text = strings.Map(func(r rune) rune {
		switch {
		case isInvisible(r):
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, text)
	text = rewritten(selfInAnyCase.ReplaceAllString(plainSigns.Replace(strings.TrimSpace(text)), self), textRewrites)
	if bareWords.MatchString(text) {
		text = strings.Join(strings.Fields(text), ",")
	}
	items := splitList(text)
	for i, item := range items {
		if len(items) > 1 && onlyWildcard.MatchString(strings.TrimSpace(item)) { // a guess must never give a role everything
			continue
		}
		if path, _, hasSection := strings.Cut(items[max(i-1, 0)], "#"); hasSection && bareWords.MatchString(item) {
			items[i] = path + "#" + item
		}
		for _, one := range expand(items[i]) {
			one = rewritten(one, itemRewrites)
			rest := strings.TrimPrefix(one, "!")
			for _, meaning := range meaningsOfOne(rest) {
				all = append(all, one[:len(one)-len(rest)]+meaning)
			}
		}
	}
	return all[:min(len(all), maxMeanings)]
}

// splitList parts a text at each comma that is not within braces or a class.
func splitList(text string) (items []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case r == ',' && depth <= 0:
			items, start = append(items, text[start:i]), i+1
		}
	}
	return append(items, text[start:])
}

// expand returns the text with each choice that its braces offer.
func expand(text string) (all []string) {
	for todo := []string{text}; len(todo) > 0 && len(all) < maxMeanings; {
		text, todo = todo[len(todo)-1], todo[:len(todo)-1]
		found := choices.FindStringSubmatch(text)
		if found == nil {
			all = append(all, text)
			continue
		}
		for _, alternative := range slices.Backward(strings.Split(found[1], ",")) {
			todo = append(todo, strings.Replace(text, found[0], strings.TrimSpace(alternative), 1))
		}
	}
	return all
}

func meaningsOfOne(text string) (all []string) {
	switch kind, _ := cutMark(text); {
	case kind == Key:
		return []string{rewritten(text, keyRewrites)}
	case kind == Document && unmarkedKey.MatchString(text):
		return []string{marks[Key] + rewritten(text, keyRewrites)}
	}
	path, headings, hasSection := strings.Cut(text, "#")
	if path = rewritten(strings.TrimSpace(path), pathRewrites); !hasSection {
		return []string{path}
	}
	for heading := range strings.SplitSeq(headings, "#") {
		all = append(all, path+"#"+heading)
	}
	return all
}

// mended returns the resources that a slip seems to stand for, and apart from them those that it seems to leave out.
func mended(text string, line int) (meant, excepted []Resource) {
	for _, meaning := range meanings(text) {
		meaning, isException := strings.CutPrefix(meaning, "!")
		r, err := parseResource(asFormerly(meaning), line)
		switch {
		case err != nil:
		case isException:
			excepted = append(excepted, r)
		default:
			meant = append(meant, r)
		}
	}
	return meant, excepted
}

// asFormerly makes a path of a text that starts with a mark which the earlier release did not know.
func asFormerly(text string) string {
	if kind, _ := cutMark(strings.TrimSpace(text)); kind.ReadOnly() {
		return "/" + strings.TrimSpace(text)
	}
	return text
}
