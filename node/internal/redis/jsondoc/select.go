package jsondoc

import (
	"iter"

	"github.com/theory/jsonpath/spec"

	"folkmoot/node/internal/op"
)

// selection follows a parsed path through one document. The library's own way needs
// the document as Go maps, which have no order, and cannot be stopped at a budget.
type selection struct {
	*Budget
	root  Node
	tests []test
	// fixed has the matches of the operands that start at the root, which are the same for every value that is tested.
	fixed map[*operand][]Node
}

func (s *selection) follow(segments []*spec.Segment, from Node) []Node {
	nodes := []Node{from}
	for _, segment := range segments {
		var found []Node
		for _, n := range nodes {
			found = s.apply(segment, n, found)
		}
		if nodes = found; len(nodes) == 0 || s.err != nil {
			return nil
		}
	}
	return nodes
}

// apply adds what a segment selects in a node to found.
func (s *selection) apply(segment *spec.Segment, n Node, found []Node) []Node {
	if !n.isContainer() {
		return found
	}
	for _, selector := range segment.Selectors() {
		if found = s.pick(selector, n, found); !s.spend(nodeSteps) {
			return nil
		}
	}
	if segment.IsDescendant() {
		for _, child := range s.children(n) {
			found = s.apply(segment, child, found)
		}
	}
	return found
}

// children pays for each child that it yields, and stops when it cannot.
func (s *selection) children(n Node) iter.Seq2[Value, Node] {
	return func(yield func(Value, Node) bool) {
		for name, child := range n.children() {
			if !s.spend(nodeSteps+len(name)+len(child.Value)) || !yield(name, child) {
				return
			}
		}
	}
}

func (s *selection) add(found []Node, n Node) []Node {
	if len(found) == MaxMatches {
		s.err = errTooMany
		return found
	}
	s.spend(2 * nodeSteps) // for its memory
	return append(found, n)
}

func (s *selection) pick(selector spec.Selector, n Node, found []Node) []Node {
	switch selector := selector.(type) {
	case spec.Name:
		if member, ok := s.member(n, string(selector)); ok {
			return s.add(found, member)
		}
	case spec.Index:
		index := int(selector)
		if index < 0 {
			index += s.length(n)
		}
		return s.items(n, index, index+1, 1, found)
	case spec.SliceSelector:
		if selector.Step() <= 0 {
			s.err = op.Invalid("invalid JSON path: the step of a slice must be positive")
		}
		from, to := selector.Bounds(s.length(n))
		return s.items(n, from, to, selector.Step(), found)
	default:
		filter, isFilter := selector.(*spec.FilterSelector) // or else it is *
		for _, child := range s.children(n) {
			if !isFilter || s.passes(filter.LogicalOr, child) {
				found = s.add(found, child)
			}
		}
	}
	return found
}

func (s *selection) member(n Node, name string) (Node, bool) {
	if n.Value[0] == '{' {
		for quoted, member := range s.children(n) {
			if string(quoted.unquoted()) == name {
				return member, true
			}
		}
	}
	return Node{}, false
}

func (s *selection) length(n Node) (count int) {
	for range s.children(n) {
		count++
	}
	return count
}

// items adds every step-th item with from <= index < to, if the node is an array.
func (s *selection) items(n Node, from, to, step int, found []Node) []Node {
	if n.Value[0] != '[' || from < 0 || from >= to {
		return found
	}
	index := 0
	for _, item := range s.children(n) {
		if index >= from && (index-from)%step == 0 {
			found = s.add(found, item)
		}
		if index++; index == to {
			break
		}
	}
	return found
}
