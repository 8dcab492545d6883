package keyspace

import (
	"iter"
	"strings"

	"folkmoot/node/internal/table"
)

// A collection's items are the elements that clients count. In a list, set or hash, every
// element is one. A sorted set and a stream have others too, so their items' names start with these.
const (
	SortedSetItems = "s"
	StreamItems    = "e"
)

var (
	itemPrefixes = [Stream + 1]string{SortedSet: SortedSetItems, Stream: StreamItems}
	itemSpans    = [Stream + 1]table.Span{SortedSet: table.Prefix(SortedSetItems), Stream: table.Prefix(StreamItems)}
)

// Twins describes a type that keeps a second element, with the same tag, for each item. Removing a range of items removes their twins.
type Twins struct {
	// Of returns the name of an item's twin.
	Of func(item Element) string
	// ItemFor reverses Of. It returns "" for an element that is no twin.
	ItemFor func(twin Element) string
}

var twins [Stream + 1]*Twins

// DeclareTwins gives a type its Twins. Store an item before its twin.
func DeclareTwins(holds Type, t Twins) { twins[holds] = &t }

// nearEnd is how many items can be walked past in the time that it takes to find a rank.
const nearEnd = 64

// Len returns the number of items, in constant time.
func (c *Collection) Len() int {
	if c.length == uncounted {
		c.length = c.Count(itemSpans[c.holds])
	}
	return c.length
}

// count keeps the length true when elements that are named like this one come or go.
func (c *Collection) count(name string, change int) {
	if c.length != uncounted && strings.HasPrefix(name, itemPrefixes[c.holds]) {
		c.length += change
	}
}

// Item returns the item that has i others before it. There must be one.
func (c *Collection) Item(i int) Element {
	all := itemSpans[c.holds]
	if i < nearEnd {
		return nth(c.Ascend(all), i)
	}
	if after := c.Len() - 1 - i; after < nearEnd {
		return nth(c.Descend(all), after)
	}
	return c.Ranks(all).At(i)
}

func nth(all iter.Seq[Element], n int) Element {
	for e := range all {
		if n--; n < 0 {
			return e
		}
	}
	return Element{}
}

// Items yields count items in order, starting with the one that has from others before it.
func (c *Collection) Items(from, count int) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		if count <= 0 {
			return
		}
		span, left := itemSpans[c.holds], count
		if from > 0 {
			span.From = c.Item(from).Name
		}
		c.Ascend(span)(func(e Element) bool {
			left--
			return yield(e) && left > 0
		})
	}
}

// Count returns the number of elements in the span, in logarithmic time. It counts the twins of items that are yet to be swept.
func (c *Collection) Count(names table.Span) (n int) {
	for _, part := range c.parts(names) {
		n += c.storage.count(part)
	}
	return n
}

// Ranks finds the elements of a span by their position. It is good until the next change to any key.
type Ranks struct {
	parts []func(i int) Element // what the gaps leave of the span
	sizes []int                 // of all but the last part
}

// Ranks returns the ranks of a span.
func (c *Collection) Ranks(names table.Span) (r Ranks) {
	parts := c.parts(names)
	for i, part := range parts {
		if r.parts = append(r.parts, c.storage.ranks(part.From)); i < len(parts)-1 {
			r.sizes = append(r.sizes, c.storage.count(part))
		}
	}
	return r
}

// At returns the element that has i others before it, in logarithmic time. There must be one.
func (r Ranks) At(i int) Element {
	part := 0
	for ; part < len(r.sizes) && i >= r.sizes[part]; part++ {
		i -= r.sizes[part]
	}
	return r.parts[part](i)
}

// ItemRanks returns the ranks of the items, for a command that picks many.
func (c *Collection) ItemRanks() Ranks { return c.Ranks(itemSpans[c.holds]) }
