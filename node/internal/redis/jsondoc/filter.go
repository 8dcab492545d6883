package jsondoc

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/theory/jsonpath/spec"

	"folkmoot/node/internal/op"
)

const (
	// maxPatternSize bounds a regular expression's parts, with its counted repeats written out.
	maxPatternSize = 10_000
	// compileSteps is the cost of each byte of a regular expression. A few can name all of Unicode.
	compileSteps = 8 << 10
)

// test is a comparison in a filter. With no operator, it asks whether left matches anything.
type test struct {
	left, right operand
	operator    string
}

// operand is a literal, or else a query.
type operand struct {
	literal  Value
	segments []*spec.Segment
	fromRoot bool
}

func (s *selection) passes(alternatives spec.LogicalOr, n Node) bool {
	return slices.ContainsFunc(alternatives, func(all spec.LogicalAnd) bool {
		return !slices.ContainsFunc(all, func(e spec.BasicExpr) bool { return !s.holds(e, n) })
	})
}

func (s *selection) holds(e spec.BasicExpr, n Node) bool {
	if !s.spend(nodeSteps) {
		return false
	}
	switch e := e.(type) {
	case *spec.ParenExpr:
		return s.passes(e.LogicalOr, n)
	case *spec.NotParenExpr:
		return !s.passes(e.LogicalOr, n)
	case *spec.ExistExpr:
		return s.run(e.PathQuery, n)
	case *spec.NonExistExpr:
		return !s.run(e.PathQuery, n)
	}
	panic("the translator left a test in a filter")
}

// run runs the test that a translator replaced with its number. A query with
// several matches passes if any does, and != is always the opposite of ==.
func (s *selection) run(numbered *spec.PathQuery, n Node) bool {
	t := &s.tests[numbered.Segments()[0].Selectors()[0].(spec.Index)]
	left := s.evaluate(&t.left, n)
	if t.operator == "" {
		return len(left) > 0
	}
	right := s.evaluate(&t.right, n)
	for _, a := range left {
		for _, b := range right {
			if !s.spend(slowSteps + len(a.Value) + len(b.Value)) {
				return false
			}
			if s.relates(t, a.Value, b.Value) {
				return t.operator != "!="
			}
		}
	}
	return t.operator == "!="
}

func (s *selection) evaluate(o *operand, n Node) []Node {
	switch {
	case o.literal != nil:
		return []Node{{Value: o.literal}}
	case !o.fromRoot:
		return s.follow(o.segments, n)
	case s.fixed == nil:
		s.fixed = map[*operand][]Node{}
	}
	if _, known := s.fixed[o]; !known {
		s.fixed[o] = s.follow(o.segments, s.root)
	}
	return s.fixed[o]
}

// relates compares two values. It takes != for ==.
func (s *selection) relates(t *test, a, b Value) bool {
	if t.operator == "=~" {
		return a.Kind() == String && b.Kind() == String && s.search(a.unquoted(), b.Text(), t.right.literal != nil)
	}
	order, ordered := compare(a, b)
	switch t.operator {
	case "<":
		return ordered && order < 0
	case "<=":
		return ordered && order <= 0
	case ">":
		return ordered && order > 0
	case ">=":
		return ordered && order >= 0
	}
	if a.isContainer() && a[0] == b[0] {
		return bytes.Equal(s.Normal(a), s.Normal(b))
	}
	return ordered && order == 0
}

// search reports whether a regular expression matches anywhere in the text.
// A bad one is an error if it is in the path, and matches nothing if it is in the document.
func (s *selection) search(text []byte, expression string, inPath bool) bool {
	p, known := s.patterns[expression]
	if !known {
		if !s.spend(compileSteps * len(expression)) {
			return false
		}
		if s.patterns == nil {
			s.patterns = map[string]pattern{}
		}
		p = compilePattern(expression)
		s.patterns[expression] = p
		s.spend(slowSteps * p.size)
	}
	if p.err != nil && inPath {
		s.err = p.err
	}
	return p.err == nil && s.spend(p.size*len(text)) && p.Match(text)
}

func compilePattern(expression string) (p pattern) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err == nil {
		if p.size = sizeOf(tree); p.size > maxPatternSize {
			return pattern{err: op.TooLarge("the regular expression has more than %d parts once its repeats are written out", maxPatternSize)}
		}
		p.Regexp, err = regexp.Compile(expression)
	}
	if err != nil {
		p.err = op.Invalid("invalid JSON path: %.200v", err)
	}
	return p
}

// sizeOf returns about how many instructions an expression compiles to. A match may run each for each byte.
func sizeOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	return size * max(tree.Min, tree.Max, 1)
}
