package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"folkmoot/tiers/pathglob"
)

// Target is the text under one heading of one document, or one thing of another kind.
type Target struct {
	Kind Kind
	Name string // for a document, a path from CleanPath
	// Headings are those that the text is under, outermost first. With none,
	// the target is what comes before a document's first heading.
	Headings []string
	// Titled is set if the first of them is the title of the whole document.
	Titled bool
}

// ParseTarget reads a path, a path with #Section, or a mark such as key: and a name.
func ParseTarget(text string) (Target, error) {
	if kind, name := cutMark(text); kind != Document {
		return Target{Kind: kind, Name: name}, nil
	}
	path, heading, hasSection := strings.Cut(text, "#")
	name, err := CleanPath(path)
	t := Target{Name: name}
	if hasSection {
		t.Headings = []string{strings.TrimSpace(heading)}
	}
	return t, err
}

// CleanPath returns the one spelling of a document's path. It refuses one that could pass for another.
func CleanPath(text string) (string, error) {
	path, err := pathglob.Clean(strings.TrimSpace(text))
	if err != nil {
		return "", err
	}
	kind, _ := cutMark(string(path))
	switch names := strings.Split(string(path), "/"); {
	case kind == Key:
		err = errors.New("starts with key:, which stands for a Redis key; choose another name")
	case strings.Contains(string(path), "#"):
		err = errors.New("has a #; give the section apart from the path")
	case strings.ContainsFunc(string(path), isInvisible):
		err = errors.New("has an invisible character; remove it")
	case slices.ContainsFunc(names, func(name string) bool { return name != strings.TrimSpace(name) }):
		err = errors.New("has a space beside a slash; remove it")
	default:
		return string(path), nil
	}
	return "", fmt.Errorf("%+.80q %w", text, err)
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// String returns the target as a contract writes it, with its innermost heading.
func (t Target) String() string {
	if len(t.Headings) == 0 {
		return spell(t.Kind, t.Name, "")
	}
	return spell(t.Kind, t.Name, t.Headings[len(t.Headings)-1])
}

// path is in lower case, so that a look-alike of a governed document is governed too.
func (t Target) path() pathglob.Path { return pathglob.Path(strings.ToLower(t.Name)) }
