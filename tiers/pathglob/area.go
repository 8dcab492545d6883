package pathglob

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Area is the files of a working tree that someone means by a path or a glob. It is written as a Glob is, but:
//
//   - Letter case does not count.
//   - A folder covers what is below it. A name is a folder if it fails IsFileName, or is like conf.d. Any other is a
//     folder if it ends in a slash, and also overlaps each path that is spelled out below it.
//   - Brackets are part of a name, as in web/[slug]/page.tsx. They are a class only if they hold
//     ranges such as [a-z_] or one special character, start with ! or ^, or follow a star, as in *.[ch].
type Area struct {
	text     string
	glob     Glob // in one case, with ** after each folder
	prefix   string
	complete bool
}

// ParseArea reads an area, and normalizes it as Parse does a glob.
func ParseArea(text string) (Area, error) {
	g, err := parse(text, isOwnBracket)
	if err == nil && strings.HasSuffix(strings.ReplaceAll(text, `\`, "/"), "/") && slices.ContainsFunc(g.alternatives, endsInFile) {
		g, err = parse(text+"**", isOwnBracket)
	}
	if err != nil {
		return Area{}, fmt.Errorf("%.80q %w", text, err)
	}
	return areaOf(g.folded(false).withFolders()), nil
}

// Area returns all that the glob matches in any letter case, and all that its text means to ParseArea.
func (g Glob) Area() Area {
	all := g.folded(true).withFolders()
	if own, err := ParseArea(g.text); err == nil && strings.Contains(g.text, "[") {
		all.alternatives, all.size = append(all.alternatives, own.glob.alternatives...), all.size+own.glob.size
	}
	return areaOf(all)
}

// File returns the area of one file. Its name is no glob, and may hold anything that a file system allows.
func File(name string) Area {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(name, `\`, "/"))
	g := Glob{text: name, alternatives: [][]segment{literal(path.Clean("/" + plain)[1:])}, size: len(name)}
	return areaOf(g.folded(false))
}

func areaOf(g Glob) Area {
	a := Area{text: g.text, glob: g}
	a.prefix, a.complete = g.Prefix()
	return a
}

// String returns text that ParseArea reads as the same area, if that is where the area came from.
func (a Area) String() string { return a.text }

// Size is as for a Glob.
func (a Area) Size() int { return a.glob.size }

// Prefix is as for a Glob, in one letter case. Two areas overlap only if the prefix of one starts with that of the other.
func (a Area) Prefix() (prefix string, complete bool) { return a.prefix, a.complete }

// Suffix is as for a Glob, in one letter case. Two areas whose suffixes disagree
// overlap only if one has a complete prefix, with which that of the other starts.
func (a Area) Suffix() (suffix string, complete bool) { return a.glob.Suffix() }

// Overlaps reports whether some file is in both areas.
func (a Area) Overlaps(b Area) bool { return a.leadsTo(b) || b.leadsTo(a) || Overlaps(a.glob, b.glob) }

// leadsTo reports whether b is spelled out below a, which shows that a is a folder after all.
func (a Area) leadsTo(b Area) bool { return a.complete && strings.HasPrefix(b.prefix, a.prefix) }

// special are the characters that a class of one makes literal.
const special = "*?[]{},"

var escaped = regexp.MustCompile(`\[([][*?{},])\]`)

// Key is the same for two spellings of one path or glob, each of which is an Area's String.
func Key(text string) string {
	return fold(strings.TrimSuffix(escaped.ReplaceAllString(text, "$1"), "/**"))
}

// Escape returns text that ParseArea reads as this very path. It changes only a path that would be read as a glob.
func Escape(name string) string {
	if g, err := parse(name, isOwnBracket); err == nil {
		if prefix, complete := g.Prefix(); complete && fold(prefix) == fold(name)+"/" {
			return name
		}
	}
	var text strings.Builder
	for _, char := range name {
		if strings.ContainsRune("*?[{}", char) {
			text.WriteString("[" + string(char) + "]")
		} else {
			text.WriteRune(char)
		}
	}
	return text.String()
}

var ranges = regexp.MustCompile(`^[_.-]*(([a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9])[_.-]*)+$`)

// isOwnBracket reports whether the bracket that starts the rest of a name is part of it, given what came before.
func isOwnBracket(before segment, rest string) bool {
	end, closed := classEnd(rest)
	if !closed {
		return strings.HasPrefix(rest, "[]")
	}
	members := rest[1:end]
	isClass := len(members) == 1 && strings.Contains(special, members) || members[0] == '!' || members[0] == '^' ||
		ranges.MatchString(members) || slices.ContainsFunc(before, token.Stretches)
	return !isClass
}

// withFolders changes g, whose alternatives must be its own.
func (g Glob) withFolders() Glob {
	for i, segments := range g.alternatives {
		if segments[len(segments)-1] != nil && (!endsInFile(segments) || dropInFolder.MatchString(lastName(segments))) {
			g.alternatives[i] = append(segments, nil)
		}
	}
	return g
}

// dropInFolder matches names such as conf.d, which could be a file but seldom are. It does not match *.d.
var dropInFolder = regexp.MustCompile(`^[^*]+\.d$`)

func endsInFile(segments []segment) bool { return IsFileName(lastName(segments)) }

// lastName has a star for each wildcard and class.
func lastName(segments []segment) string {
	var name []rune
	for _, t := range segments[len(segments)-1] {
		name = append(name, cmp.Or(t.char, '*'))
	}
	return string(name)
}

// bareFiles are the common names with no extension that nobody gives to a folder.
var bareFiles = strings.Fields(`makefile gnumakefile dockerfile containerfile gemfile rakefile procfile jenkinsfile justfile vagrantfile
	codeowners .gitignore .gitattributes .gitmodules .dockerignore .editorconfig .npmrc .nvmrc .prettierrc .eslintrc`)

// IsFileName reports whether a name is that of a well-known file, or has an extension. Neither .github nor v1.2 has.
func IsFileName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return dot > 0 && strings.TrimFunc(name[dot+1:], unicode.IsDigit) != "" || slices.Contains(bareFiles, strings.ToLower(name))
}
