package jsondoc

import (
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath/spec"

	"folkmoot/node/internal/op"
)

// MaxPathBytes is the length of the longest path.
const MaxPathBytes = 4096

// Path is a JSONPath, or one of Redis's legacy paths. It is safe for concurrent use.
type Path struct {
	written  string
	full     string // as a JSONPath
	segments []*spec.Segment
	tests    []test // of its filters, by number
}

// Compile reads a path. Any that does not start as a JSONPath does is a legacy path: a.b and .a.b mean $.a.b.
func Compile(path string) (*Path, error) {
	if len(path) > MaxPathBytes {
		return nil, op.TooLarge("the JSON path has %d bytes, and the limit is %d", len(path), MaxPathBytes)
	}
	if !utf8.ValidString(path) {
		return nil, op.Invalid("invalid JSON path: it is not UTF-8")
	}
	p := &Path{written: path, full: path}
	switch {
	case path == "$" || path == ".":
		p.full = "$"
		return p, nil
	case strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "$["):
	case strings.HasPrefix(path, "."):
		p.full = "$" + path
	default:
		p.full = "$." + path
	}
	t := translator{rest: p.full[1:]}
	if p.segments = t.query(); t.skipSpace() != 0 || t.rest != "" {
		t.expected(". or [")
	}
	if p.tests = t.tests; t.err != nil {
		return nil, op.Invalid("invalid JSON path '%.200s': %v", path, t.err)
	}
	return p, nil
}

// String returns the path as it was written.
func (p *Path) String() string { return p.written }

// Full returns the path as a JSONPath.
func (p *Path) Full() string { return p.full }

// IsLegacy reports whether the path was written without $. Commands then answer for one match, and not with a list.
func (p *Path) IsLegacy() bool { return p.written != p.full }

// IsRoot reports whether the path is that of the whole document.
func (p *Path) IsRoot() bool { return len(p.segments) == 0 }

// IsSingular reports whether the path has only names and indexes, and so at most one match.
func (p *Path) IsSingular() bool {
	for _, segment := range p.segments {
		if segment.IsDescendant() || len(segment.Selectors()) != 1 {
			return false
		}
		switch segment.Selectors()[0].(type) {
		case spec.Name, spec.Index:
		default:
			return false
		}
	}
	return true
}

// Parent splits a singular path, other than the root's, before its last name. It is nil if the path ends in an index.
func (p *Path) Parent() (parent *Path, name string) {
	last := len(p.segments) - 1
	if name, ok := p.segments[last].Selectors()[0].(spec.Name); ok {
		return &Path{segments: p.segments[:last]}, string(name)
	}
	return nil, ""
}

// Select returns the values that the path matches. It fails only at a limit, or on a bad regular expression.
func (p *Path) Select(doc Value) ([]Value, error) {
	var b Budget
	b.Allow(doc)
	nodes, err := p.Find(doc, &b)
	return Values(nodes), err
}

// Find is Select with each value's place, and with a budget that other work shares.
func (p *Path) Find(doc Value, b *Budget) ([]Node, error) {
	s := selection{Budget: b, root: rootOf(doc), tests: p.tests}
	if nodes := s.follow(p.segments, s.root); s.spend(nodeSteps) {
		return nodes, nil
	}
	return nil, b.err
}

// Values returns the nodes' values.
func Values(nodes []Node) []Value {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		values[i] = n.Value
	}
	return values
}
