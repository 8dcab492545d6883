package pathglob

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"folkmoot/tiers/internal/wild"
)

// Glob is a set of paths. The zero Glob is the empty set.
//
//	a*     any characters within one name, or none
//	?      any one character of a name
//	**     as a whole name, any number of names, or none: a/** covers a itself
//	[a-z_] one of these characters; [!a-z] and [^a-z] are any other
//	{a,b}  either; they nest, and may hold slashes
//
// A backslash is a slash, as in a Path. To match a special character, make it a class: [*].
type Glob struct {
	text         string
	alternatives [][]segment // with the braces written out
	size         int
}

// segment matches one name of a path. Nil stands for **.
type segment []token

// Parse reads a glob, and normalizes it as Clean does a path. Its braces may
// stand for up to 64 alternatives, of 4,096 bytes together.
func Parse(text string) (Glob, error) {
	g, err := parse(text, nil)
	if err != nil {
		return Glob{}, fmt.Errorf("%.80q %w", text, err)
	}
	return g, nil
}

// bracketRule reports whether the bracket that starts the rest of a name stands for itself. With a nil rule, none does.
type bracketRule func(before segment, rest string) bool

func parse(text string, isLiteral bracketRule) (g Glob, err error) {
	if g.text, err = respell(text); err != nil {
		return g, err
	}
	alternatives, err := expand(g.text)
	if err != nil {
		return g, err
	}
	for _, alternative := range alternatives {
		if alternative, err = normalize(alternative); err != nil {
			return g, err
		}
		segments, err := parseSegments(alternative, isLiteral)
		if err != nil {
			return g, err
		}
		g.alternatives, g.size = append(g.alternatives, segments), g.size+len(alternative)
		if len(alternatives) == 1 {
			g.text = alternative
		}
	}
	g.size = max(g.size, len(g.text))
	return g, nil
}

func normalize(alternative string) (string, error) {
	if wild := strings.IndexAny(alternative, "*?["); wild >= 0 && strings.Contains(alternative[wild:]+"/", "/../") {
		return "", errors.New("has .. after a wildcard; write it without")
	}
	alternative, err := respell(alternative) // a brace may have stood between a letter and its accent
	if err != nil {
		return "", err
	}
	return resolve(alternative)
}

func parseSegments(text string, isLiteral bracketRule) ([]segment, error) {
	var segments []segment
	for name := range strings.SplitSeq(text, "/") {
		if name == "**" {
			segments = append(segments, nil)
			continue
		}
		s, err := parseSegment(name, isLiteral)
		if err != nil {
			return nil, err
		}
		// The rest of the package relies on every segment matching some name.
		if !s.Meets(s) {
			return nil, fmt.Errorf("can match no path, because no name fits %.80s", name)
		}
		segments = append(segments, s)
	}
	return segments, nil
}

func parseSegment(text string, isLiteral bracketRule) (segment, error) {
	s := make(segment, 0, len(text))
	for text != "" {
		if text[0] == '[' && isLiteral != nil && isLiteral(s, text) {
			s, text = append(s, token{char: '['}), text[1:]
			continue
		}
		t, rest, err := parseToken(text)
		if err != nil {
			return nil, err
		}
		s, text = append(s, t), rest
	}
	return s, nil
}

// String returns text that Parse reads as the same glob.
func (g Glob) String() string { return g.text }

// Size returns the glob's length with its braces written out, if that is more.
// The time that Overlaps takes is at most in proportion to the product of two sizes.
func (g Glob) Size() int { return g.size }

// Match reports whether the path is in the set.
func (g Glob) Match(p Path) bool {
	return Overlaps(g, Glob{alternatives: [][]segment{literal(string(p))}})
}

// literal returns the segments that match one path and no other.
func literal(path string) (segments []segment) {
	for name := range strings.SplitSeq(path, "/") {
		s := make(segment, 0, len(name))
		for _, char := range name {
			s = append(s, token{char: char})
		}
		segments = append(segments, s)
	}
	return segments
}

// Prefix returns what every matching path starts with, once a slash is added to
// its end: "src/" for src/**, "src/a" for src/a*, and "src/a.go/" for src/a.go.
// So two globs overlap only if the prefix of one starts with that of the other.
// Complete reports that the glob is that one path and no more.
func (g Glob) Prefix() (prefix string, complete bool) {
	var common []rune
	for i, segments := range g.alternatives {
		own, whole := literalPrefix(segments)
		if i == 0 {
			common, complete = own, whole
		}
		complete = complete && whole && slices.Equal(common, own)
		n := 0
		for n < min(len(common), len(own)) && common[n] == own[n] {
			n++
		}
		common = common[:n]
	}
	return string(common), complete
}

func literalPrefix(segments []segment) (prefix []rune, complete bool) {
	for _, s := range segments {
		if s == nil {
			return prefix, false
		}
		for _, t := range s {
			if t.star || t.class != nil {
				return prefix, false
			}
			prefix = append(prefix, t.char)
		}
		prefix = append(prefix, '/')
	}
	return prefix, true
}

// Suffix returns what every matching path ends with, once a slash is added to its
// start: ".go" for **/*.go, "/b" for a/**/b, and "/src/a.go" for src/a.go. So two
// globs overlap only if the suffix of one ends with that of the other. Complete is as for Prefix.
func (g Glob) Suffix() (suffix string, complete bool) {
	mirror := Glob{}
	for _, segments := range g.alternatives {
		var backward []segment
		for _, s := range slices.Backward(segments) {
			s = slices.Clone(s)
			slices.Reverse(s)
			backward = append(backward, s)
		}
		mirror.alternatives = append(mirror.alternatives, backward)
	}
	prefix, complete := mirror.Prefix()
	chars := []rune(prefix)
	slices.Reverse(chars)
	return string(chars), complete
}

// Overlaps reports whether any path matches both globs. It is exact, except
// that the path may be one that Clean refuses as too long or blank, or composes further.
func Overlaps(a, b Glob) bool {
	for _, x := range a.alternatives {
		for _, y := range b.alternatives {
			if wild.Meet(x, y) {
				return true
			}
		}
	}
	return false
}

func (s segment) Stretches() bool { return s == nil }

func (s segment) Meets(other segment) bool {
	if !wild.Meet(s, other) {
		return false
	}
	if !s.short() {
		s, other = other, s
	}
	if !s.short() {
		return true
	}
	// "." and ".." are not names, so one of the characters has to be another.
	for i, t := range s {
		if t.class == nil && t.char != '.' {
			return true
		}
		narrowed := slices.Clone(s)
		narrowed[i] = t.withoutDot()
		if narrowed[i].Meets(t) && wild.Covers(other, narrowed) {
			return true
		}
	}
	return false
}

func (s segment) short() bool { return len(s) <= len("..") && wild.Rigid(s) }

// unusual is a private-use character, which no glob is likely to name.
const unusual = '\ue001'

// Samples returns a matching path for each alternative, chosen so that a narrower glob is unlikely to match it.
func (g Glob) Samples() []Path {
	var paths []Path
	for _, segments := range g.alternatives {
		var names []string
		for _, s := range segments {
			if s == nil {
				s = segment{{star: true}}
				names = append(names, s.sample())
			}
			names = append(names, s.sample())
		}
		paths = append(paths, Path(strings.Join(names, "/")))
	}
	return paths
}

func (s segment) sample() string {
	var name []rune
	for _, t := range s {
		switch {
		case t.star:
			name = append(name, unusual, unusual)
		case t.Meets(token{char: unusual}):
			name = append(name, unusual)
		default:
			name = append(name, t.chars()[len(t.chars())-1].hi)
		}
	}
	return string(name)
}
