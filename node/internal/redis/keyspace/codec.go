package keyspace

import (
	"encoding/json"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Codec is how an export spells the elements of one type of collection.
type Codec struct {
	// Sections returns the runs of elements that make up the collection's items, in order.
	Sections func(tx *op.Tx, c *Collection) []Section
	// Parse reads a JSON list of items, and returns how many there are and what adds them after those before.
	Parse func(items json.RawMessage) (count int, add func(*op.Tx, *Collection) error, err error)
	// Sound reports whether elements, in order, are as the type stores them. It is nil where any are.
	Sound func(Contents) bool
}

// Section is a run of elements, each of which is one item.
type Section struct {
	Names table.Span
	Item  func(e Element) any
	// Lone, in place of the others, is an item that no element stands for.
	Lone any
}

// ParseEach makes a Codec's Parse for items that are each a T.
func ParseEach[T any](add func(tx *op.Tx, c *Collection, item T) error) func(json.RawMessage) (int, func(*op.Tx, *Collection) error, error) {
	return func(data json.RawMessage) (int, func(*op.Tx, *Collection) error, error) {
		var items []T
		err := op.DecodeStrictly(data, &items)
		return len(items), func(tx *op.Tx, c *Collection) error {
			for _, item := range items {
				if err := add(tx, c, item); err != nil {
					return err
				}
			}
			return nil
		}, err
	}
}

// outline is a collection's sections, with the number of items in each.
type outline struct {
	c        *Collection
	sections []Section
	sizes    []int
	total    int
}

func (codec Codec) outline(c *Collection) outline {
	o := outline{c: c, sections: codec.Sections(c.tx(), c)}
	for _, s := range o.sections {
		size := 1
		if s.Lone == nil {
			size = c.Count(s.Names)
		}
		o.sizes, o.total = append(o.sizes, size), o.total+size
	}
	return o
}

// items yields the items from an index on, which it finds without visiting those before.
func (o outline) items(from int) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for i, s := range o.sections {
			skip := max(from, 0)
			if from -= o.sizes[i]; skip >= o.sizes[i] {
				continue
			}
			if s.Lone != nil {
				if !yield(op.Encode(s.Lone)) {
					return
				}
				continue
			}
			first := o.c.Ranks(s.Names).At(skip)
			for e := range o.c.Ascend(table.Span{From: first.Name, To: s.Names.To}) {
				if !yield(op.Encode(s.Item(e))) {
					return
				}
			}
		}
	}
}
