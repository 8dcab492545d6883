package search

import (
	"slices"

	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// Condition says which documents match, by their attributes.
//
// Each can both list its documents and test one. An And lists its rarest part and tests the others,
// so a search for one tag costs no more as the index gains documents with other tags.
type Condition interface {
	// cost is about how much work list is. It may stop counting once it has passed the limit.
	cost(l *layer, limit int) int
	// list returns the slots that match, in order. They may include those of unfit or hidden documents.
	list(l *layer) []uint32
	holds(l *layer, slot uint32) bool
	// score is asked only about a document that matches.
	score(s *scoring, l *layer, slot uint32) float64
}

// The conditions that join others.
type (
	// And matches what all its parts do, and so with none every document.
	And []Condition
	// Or matches what any of its parts does, and so with none no document.
	Or []Condition
	// Not matches what its part does not.
	Not struct{ Part Condition }
	// Optional matches every document, and adds to the score of those that match its part.
	Optional struct{ Part Condition }
	// Weighted multiplies the score of a condition.
	Weighted struct {
		Condition
		Weight float64
	}
)

func (c And) cost(l *layer, limit int) int {
	least := len(l.documents)
	for _, part := range c {
		least = min(least, part.cost(l, min(least, limit)))
	}
	return least
}

// cheapest raises its limit in steps, since finding the whole cost of a wide range is as much work as listing it.
func (c And) cheapest(l *layer) (index int) {
	for limit := 64; ; limit *= 16 {
		least := limit + 1
		for i, part := range c {
			if cost := part.cost(l, least); cost < least {
				index, least = i, cost
			}
		}
		if least <= limit {
			return index
		}
	}
}

func (c And) list(l *layer) []uint32 {
	if len(c) == 0 {
		return l.all()
	}
	first := c.cheapest(l)
	slots := c[first].list(l)
	for i, part := range c {
		if i == first || len(slots) == 0 {
			continue
		}
		// A test costs about as much as listing this many documents.
		const testCost = 4
		if limit := testCost * len(slots); part.cost(l, limit) <= limit {
			slots = sift(slots, part.list(l), true)
		} else {
			slots = l.keep(slots, part.holds)
		}
	}
	return slots
}

// sift returns the slots that are among the others, or those that are not. Both lists are in order.
func sift(slots, others []uint32, among bool) []uint32 {
	kept := slots[:0]
	for _, slot := range slots {
		for len(others) > 0 && others[0] < slot {
			others = others[1:]
		}
		if found := len(others) > 0 && others[0] == slot; found == among {
			kept = append(kept, slot)
		}
	}
	return kept
}

func (c And) holds(l *layer, slot uint32) bool {
	return !slices.ContainsFunc(c, func(part Condition) bool { return !part.holds(l, slot) })
}

func (c And) score(s *scoring, l *layer, slot uint32) (sum float64) {
	if len(c) == 0 {
		return 1
	}
	for _, part := range c {
		sum += part.score(s, l, slot)
	}
	return sum
}

func (c Or) cost(l *layer, limit int) (sum int) {
	for i := 0; i < len(c) && sum <= limit; i++ {
		sum += 1 + c[i].cost(l, limit-sum)
	}
	return sum
}

func (c Or) list(l *layer) []uint32 {
	found := union{layer: l}
	for _, part := range c {
		found.add(part.list(l)...)
	}
	return found.sorted()
}

func (c Or) holds(l *layer, slot uint32) bool {
	return slices.ContainsFunc(c, func(part Condition) bool { return part.holds(l, slot) })
}

func (c Or) score(s *scoring, l *layer, slot uint32) (sum float64) {
	for _, part := range c {
		if score := (Optional{part}).score(s, l, slot); s.scorer == DisMax {
			sum = max(sum, score)
		} else {
			sum += score
		}
	}
	return sum
}

func (c Not) cost(l *layer, _ int) int               { return len(l.documents) }
func (c Not) list(l *layer) []uint32                 { return sift(l.all(), c.Part.list(l), false) }
func (c Not) holds(l *layer, slot uint32) bool       { return !c.Part.holds(l, slot) }
func (c Not) score(*scoring, *layer, uint32) float64 { return 0 }

func (c Optional) cost(l *layer, _ int) int  { return len(l.documents) }
func (c Optional) list(l *layer) []uint32    { return l.all() }
func (c Optional) holds(*layer, uint32) bool { return true }

func (c Optional) score(s *scoring, l *layer, slot uint32) float64 {
	if !c.Part.holds(l, slot) {
		return 0
	}
	return c.Part.score(s, l, slot)
}

func (c Weighted) score(s *scoring, l *layer, slot uint32) float64 {
	return c.Weight * c.Condition.score(s, l, slot)
}

// Records matches the documents of some records.
type Records map[table.Ref]bool

func (c Records) cost(*layer, int) int                   { return len(c) }
func (c Records) holds(l *layer, slot uint32) bool       { return c[l.documents[slot].ref] }
func (c Records) score(*scoring, *layer, uint32) float64 { return 0 }

func (c Records) list(l *layer) []uint32 {
	found := union{layer: l}
	for ref := range c {
		found.add(slices.Collect(l.slotsOf(ref))...)
	}
	return found.sorted()
}

// Within matches the documents whose vector, of the centre's model, is at most a distance from the centre.
type Within struct {
	Centre *vector.Vector
	Metric vector.Metric
	Radius float64
}

func (c *Within) cost(l *layer, _ int) int               { return len(l.documents) }
func (c *Within) score(*scoring, *layer, uint32) float64 { return 0 }

func (c *Within) list(l *layer) []uint32 {
	found := union{layer: l}
	l.vectors.Closest(c.Centre, c.Metric, nil, c.Radius, func(slot uint32, _ float64) float64 {
		found.add(slot)
		return c.Radius
	})
	return found.sorted()
}

func (c *Within) holds(l *layer, slot uint32) bool {
	_, within := c.distance(l, slot)
	return within
}

func (c *Within) distance(l *layer, slot uint32) (distance float64, within bool) {
	l.spend(1)
	distance, found := l.vectors.Distance(slot, c.Centre, c.Metric)
	return distance, found && distance <= c.Radius
}

// union gathers slots, which may repeat. It has a list while they are few, and a bitmap from then on.
type union struct {
	layer *layer
	few   []uint32
	many  bitmap
}

func (u *union) add(slots ...uint32) {
	u.layer.spend(len(slots))
	if u.many == nil {
		if u.few = append(u.few, slots...); len(u.few) <= len(u.layer.used) {
			return
		}
		u.many, slots = make(bitmap, len(u.layer.used)), u.few
	}
	for _, slot := range slots {
		u.many.add(slot)
	}
}

func (u *union) sorted() []uint32 {
	if u.many != nil {
		return u.many.slots()
	}
	slices.Sort(u.few)
	return slices.Compact(u.few)
}

func (b bitmap) slots() []uint32 {
	slots := slices.Collect(b.backward())
	slices.Reverse(slots)
	return slots
}
