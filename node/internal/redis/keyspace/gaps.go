package keyspace

import (
	"slices"
	"strings"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// gaps are the spans of a collection whose elements have been removed, but that a timer has
// yet to sweep. So a trim takes the same time however much it removes. They are in order and
// apart, and each has an end. Only lists and streams have any, and only a trim makes one.
type gaps []table.Span

// storedGaps has each collection's gaps under its prefix, where the timer finds them whatever the key is called by then.
var storedGaps = table.NewSpace("element.gap")

func loadGaps(tx *op.Tx, prefix string) (all gaps) {
	if r, ok := storedGaps.Get(tx, prefix); ok {
		tx.Check(codec.Decode(tx.Value(r), &all))
	}
	return all
}

func (all gaps) store(tx *op.Tx, prefix string) {
	if len(all) == 0 {
		storedGaps.Delete(tx, prefix)
	} else {
		storedGaps.Put(tx, prefix, codec.Encode(all), 0, op.Never)
	}
}

// covering returns the gap that a name is in, or nil.
func (all gaps) covering(name string) *table.Span {
	for i, gap := range all {
		if gap.From <= name && name < gap.To {
			return &all[i]
		}
	}
	return nil
}

// with adds a gap, which takes in those that it touches.
func (all gaps) with(added table.Span) (merged gaps) {
	for _, gap := range all {
		if gap.To < added.From || added.To < gap.From {
			merged = append(merged, gap)
		} else {
			added = table.Span{From: min(gap.From, added.From), To: max(gap.To, added.To)}
		}
	}
	merged = append(merged, added)
	slices.SortFunc(merged, func(a, b table.Span) int { return strings.Compare(a.From, b.From) })
	return merged
}

// parts returns what the gaps leave of a span, in order.
func (c *Collection) parts(names table.Span) (parts []table.Span) {
	if c.prefix == "" {
		return nil
	}
	for _, gap := range c.gaps {
		if names.To != "" && gap.From >= names.To {
			break
		}
		if names.From < gap.From {
			parts = append(parts, table.Span{From: names.From, To: gap.From})
		}
		names.From = max(names.From, gap.To)
	}
	return append(parts, names)
}

// Trim removes so many items from the start and from the end, in constant time. There must be as many.
func (c *Collection) Trim(head, tail int) {
	all := itemSpans[c.holds]
	if head > 0 {
		c.remove(table.Span{From: all.From, To: c.Item(head-1).Name + "\x00"}, head)
	}
	if tail > 0 {
		last := nth(c.space.Descend(c.tx(), all), 0) // perhaps in an earlier gap, which this one then joins
		c.remove(table.Span{From: c.Item(c.Len() - tail).Name, To: last.Name + "\x00"}, tail)
	}
}

// remove deletes a few of the span's items, which are count in all, and makes a gap of the span if that leaves any.
func (c *Collection) remove(span table.Span, count int) {
	tx := c.tx()
	c.length, c.altered = c.Len()-count, true
	more := false
	for _, part := range c.parts(span) {
		more = dropElements(tx, Under(c.prefix, part), droppedPerStep) || more
	}
	if more {
		c.gaps = c.gaps.with(span)
		c.gaps.store(tx, c.prefix)
		// Each trim has a timer of its own, so that the sweep keeps pace with a client that trims again and again.
		sweepingGaps.Set(tx, c.prefix+span.From+span.To, tx.Now())
	}
}

// uncover narrows the gap that a name is in, if any, so that an element can be stored under it.
// It deletes what lies between the name and the gap's nearer end, which for a push is at most one element.
func (c *Collection) uncover(name string) {
	gap := c.gaps.covering(name)
	if gap == nil {
		return
	}
	swept, upper := table.Span{From: gap.From, To: name + "\x00"}, table.Span{From: name, To: gap.To}
	if c.stores(upper) < c.stores(swept) {
		swept, gap.To = upper, name
	} else {
		gap.From = swept.To
	}
	for dropElements(c.tx(), Under(c.prefix, swept), droppedPerStep) {
	}
	c.gaps = slices.DeleteFunc(c.gaps, func(gap table.Span) bool { return gap.From >= gap.To })
	c.gaps.store(c.tx(), c.prefix)
}

var sweepingGaps = table.NewStepper("element.trim", func(tx *op.Tx, key string) (more bool) {
	prefix := idIn(key)
	all := loadGaps(tx, prefix)
	if len(all) > 0 && !dropElements(tx, Under(prefix, all[0]), droppedPerStep) {
		all = all[1:]
		all.store(tx, prefix)
	}
	return len(all) > 0
})
