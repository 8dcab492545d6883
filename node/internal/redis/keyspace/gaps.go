package keyspace

import (
	"slices"
	"strings"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// gaps are the spans of a collection whose items have been removed, but that a timer has yet to sweep.
// So removing a range takes the same time however long it is. They are in order and apart, and each has an end.
type gaps []table.Span

// maxGaps bounds what each read must check. Past it, a command deletes elements itself.
const maxGaps = 16

// storedGaps has each collection's gaps under its prefix, where the timer finds
// them whatever the key is called by then. The tag is the collection's type.
var storedGaps = table.NewSpace("element.gap")

func loadGaps(tx *op.Tx, prefix string) (all gaps, holds Type) {
	r, found := storedGaps.Get(tx, prefix)
	if found {
		tx.Check(codec.Decode(tx.Value(r), &all))
	}
	return all, Type(r.Tag)
}

func (all gaps) store(tx *op.Tx, prefix string, holds Type) {
	if len(all) == 0 {
		storedGaps.Delete(tx, prefix)
	} else {
		storedGaps.Put(tx, prefix, codec.Encode(all), uint64(holds), op.Never)
	}
}

// covering returns the gap that a name is in, or nil.
func (all gaps) covering(name string) *table.Span {
	for i, gap := range all {
		if within(gap, name) {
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

// isRemoved reports whether a stored element is in a gap, or is the twin of an item that is.
func (c *Collection) isRemoved(e Element) bool {
	if len(c.gaps) == 0 {
		return false
	}
	t := twins[c.holds]
	return c.gaps.covering(e.Name) != nil || t != nil && c.gaps.covering(t.ItemFor(e)) != nil
}

// RemoveItems removes what Items yields, in constant time.
func (c *Collection) RemoveItems(from, count int) {
	if count <= 0 {
		return
	}
	length := c.Len()
	if count <= droppedPerStep {
		c.storage.dropItems(c.holds, slices.Collect(c.Items(from, count)))
	} else {
		c.addGap(c.spanOf(from, count))
	}
	c.length, c.altered = length-count, true
}

// spanOf returns the span of some items. At either end it reaches over any gap there, so that trims make one gap.
func (c *Collection) spanOf(from, count int) table.Span {
	span := itemSpans[c.holds]
	last := nth(c.storage.descend(span), 0)
	if from+count < c.Len() {
		last = c.Item(from + count - 1)
	}
	if from > 0 {
		span.From = c.Item(from).Name
	}
	return table.Span{From: span.From, To: last.Name + "\x00"}
}

func (c *Collection) addGap(span table.Span) {
	all := c.gaps.with(span)
	if len(all) > maxGaps {
		c.sweepNow(span)
		return
	}
	if !c.storage.packed { // so that the store shrinks, as it must when it is full
		c.storage.sweep(c.holds, span, droppedAtOnce)
	}
	c.gaps = all
	c.gaps.store(c.tx(), c.prefix, c.holds)
	// Each has a timer of its own, so that the sweep keeps pace with a client that trims again and again.
	sweepingGaps.Set(c.tx(), c.prefix+span.From+span.To, c.tx().Now())
}

// uncover takes a name out of the gap that it is in, if any, so that an element can be stored under it.
// Near an end of the gap, as for a push, it sweeps up to that end. Elsewhere it splits the gap.
func (c *Collection) uncover(name string) {
	gap := c.gaps.covering(name)
	if gap == nil {
		return
	}
	smaller, larger := table.Span{From: gap.From, To: name}, table.Span{From: name + "\x00", To: gap.To}
	if c.storage.count(larger) < c.storage.count(smaller) {
		smaller, larger = larger, smaller
	}
	c.sweepNow(table.Only(name))
	*gap = larger
	if len(c.gaps) < maxGaps && c.storage.count(smaller) > droppedAtOnce {
		c.gaps = c.gaps.with(smaller)
	} else {
		c.sweepNow(smaller)
	}
	c.gaps = slices.DeleteFunc(c.gaps, func(gap table.Span) bool { return gap.From >= gap.To })
	c.gaps.store(c.tx(), c.prefix, c.holds)
}

func (c *Collection) sweepNow(span table.Span) {
	for more := true; more; {
		more = c.storage.sweep(c.holds, span, droppedPerStep)
	}
}

// sweep deletes the first few items of a span.
func (s *storage) sweep(holds Type, span table.Span, most int) (more bool) {
	items, more := firstFew(s.ascend(span), most)
	s.dropItems(holds, items)
	return more
}

// dropItems deletes items, and those of their twins that have not been given to a later item.
func (s *storage) dropItems(holds Type, items []Element) {
	for _, item := range items {
		s.delete(item.Name)
		if t := twins[holds]; t != nil {
			if twin, found := s.get(t.Of(item)); found && twin.Tag == item.Tag {
				s.delete(twin.Name)
			}
		}
	}
}

var sweepingGaps = table.NewStepper("element.trim", func(tx *op.Tx, key string) (more bool) {
	s := openStorage(tx, idIn(key), true)
	all, holds := loadGaps(tx, s.prefix)
	// It waits for runs to be unpacked, or one step could have to unpack a run for each twin.
	if len(all) > 0 && !s.packed && !s.sweep(holds, all[0], droppedPerStep) {
		all = all[1:]
		all.store(tx, s.prefix, holds)
	}
	return len(all) > 0
})
