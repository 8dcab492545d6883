package jsondoc

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
)

// ArrayOf returns the array of these items.
func ArrayOf(items []Value) Value {
	size := len("[]")
	for _, item := range items {
		size += len(item) + 1
	}
	out := append(make(Value, 0, size), '[')
	for _, item := range items {
		out = append(appendComma(out), item...)
	}
	return append(out, ']')
}

// Slice returns the array of the items with from <= index < to.
func (v Value) Slice(from, to int) Value {
	first, end, index := 0, 0, 0
	for _, item := range rootOf(v).children() {
		if index >= to {
			break
		}
		if index++; index > from {
			first, end = cmp.Or(first, item.start), item.end()
		}
	}
	return slices.Concat(Value{'['}, v[first:end], Value{']'})
}

// Concat joins arrays, or joins strings.
func Concat(parts ...Value) Value {
	first := parts[0]
	out := Value{first[0]}
	for _, part := range parts {
		if first[0] == '[' && len(part.inside()) > 0 {
			out = appendComma(out)
		}
		out = append(slices.Grow(out, len(part)), part.inside()...)
	}
	return append(out, first[len(first)-1])
}

// Takes returns an error if the document would be too deep with a value in place of the node.
func (n Node) Takes(v Value) error { return n.takesAt(0, v) }

// TakesInside is Takes for a value that becomes a member of the node.
func (n Node) TakesInside(v Value) error { return n.takesAt(1, v) }

func (n Node) takesAt(below int, v Value) error {
	if v.isContainer() && n.depth+below+v.height() > MaxDepth {
		return errTooDeep
	}
	return nil
}

// Outermost returns, each once, the nodes that are not inside another of them.
func Outermost(nodes []Node) (outer []Node) {
	for _, n := range slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return a.start - b.start }) {
		if len(outer) == 0 || n.start >= outer[len(outer)-1].end() {
			outer = append(outer, n)
		}
	}
	return outer
}

// Change returns what is to take the place of the ith node, given the node as it is by then.
type Change func(i int, n Node) (Value, error)

// Rewrite returns a copy of a document in which each of the nodes has been changed. A node inside another is
// changed first, and one that is given twice is changed twice. A change to nil removes the node, which must be
// outermost and not the root. Rewrite stops as soon as the copy is past maxBytes.
func Rewrite(doc Value, nodes []Node, maxBytes int, b *Budget, change Change) (Value, error) {
	r := rewriting{doc: doc, nodes: nodes, maxBytes: maxBytes, budget: b, change: change, pending: make([]int, len(nodes))}
	for i := range nodes {
		r.pending[i] = i
	}
	slices.SortFunc(r.pending, func(i, j int) int { return cmp.Or(nodes[i].start-nodes[j].start, i-j) })
	return r.copy(rootOf(doc))
}

type rewriting struct {
	doc      Value
	nodes    []Node
	pending  []int // indexes of the nodes that are still to change, in the document's order
	maxBytes int
	budget   *Budget
	change   Change
}

func (r *rewriting) hasPendingIn(n Node) bool {
	return len(r.pending) > 0 && r.nodes[r.pending[0]].start < n.end()
}

// copy returns a node with the changes inside it.
func (r *rewriting) copy(outer Node) (out Value, _ error) {
	if !r.hasPendingIn(outer) {
		return outer.Value, nil
	}
	at := outer.start
	for r.hasPendingIn(outer) {
		n := r.nodes[r.pending[0]]
		changed, err := r.changeNext()
		if err != nil {
			return nil, err
		}
		if out == nil {
			out = make(Value, 0, len(outer.Value)+max(len(changed)-len(n.Value), 0))
		}
		out, at = append(append(out, r.doc[at:n.start]...), changed...), n.end()
		if changed == nil { // its name goes too, and the comma before it or else the one after
			out = out[:len(out)-n.nameBytes]
			if out[len(out)-1] == ',' {
				out = out[:len(out)-1]
			} else if r.doc[at] == ',' {
				at++
			}
		}
		if len(out) > r.maxBytes {
			return nil, TooLarge(r.maxBytes)
		}
	}
	return append(out, r.doc[at:outer.end()]...), nil
}

// changeNext returns what takes the place of the first pending node.
func (r *rewriting) changeNext() (_ Value, err error) {
	n, turns := r.nodes[r.pending[0]], r.pending
	for len(r.pending) > 0 && r.nodes[r.pending[0]].start == n.start {
		r.pending = r.pending[1:]
	}
	turns = turns[:len(turns)-len(r.pending)]
	n.Value, err = r.copy(n)
	for ; len(turns) > 0 && err == nil && r.budget.Spend(n.Value); turns = turns[1:] {
		n.Value, err = r.change(turns[0], n)
	}
	return n.Value, cmp.Or(err, r.budget.err)
}

// TooLarge is the refusal of a document that is past the limit on a value.
func TooLarge(maxBytes int) error {
	return op.TooLarge("the JSON document would have more than %d bytes; split it, or raise --max-value-size", maxBytes)
}
