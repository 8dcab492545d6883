package conflict

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A precedent is another conflict that has two of the same sides. These indexes
// say all that matters of one, so that none has to be read: they can be large.
var (
	byPair    = table.NewIndex(conflicts, "sides", conflict.pairKeys)
	byBearing = table.NewIndex(conflicts, "bearing", func(c conflict) []string { return []string{c.bearing()} })
)

const awaitsHuman = "awaits a human"

// bearing is what the conflict means for a later one. Two open conflicts have the same if one repeats the other.
func (c conflict) bearing() string {
	switch {
	case c.State == stateEscalated, c.State == stateOpen && c.Context == highStakes:
		return awaitsHuman
	case c.State == stateOpen:
		return c.Context + "/" + strings.Join(sortedSet(c.Between), "/")
	}
	return string(c.State)
}

// boundBy reports whether a rule that settled c would go round the human who has, or had, a precedent before them.
func (c conflict) boundBy(tx *op.Tx, precedent string) bool {
	decided := byBearing.Has(tx, string(stateDecided), precedent)
	return byBearing.Has(tx, awaitsHuman, precedent) || decided && !c.OpenedByHuman && c.Context != highStakes
}

// heedPrecedents refuses a conflict that repeats an open one, or would go round a human.
func (c *conflict) heedPrecedents(tx *op.Tx) error {
	for _, id := range c.precedents(tx) {
		switch name := nameOf(tx, id); {
		case byBearing.Has(tx, awaitsHuman, id):
			return op.Conflict("two of these sides are in %s, which only a human settles; add options and evidence there", name)
		case c.boundBy(tx, id):
			return op.Denied("a human decided between two of these sides in %s; ask a human to open it again, or open it as high_stakes",
				name)
		case byBearing.Has(tx, c.bearing(), id):
			return op.Conflict("%s is already open between these sides; add options and evidence there", name)
		}
		c.Follows = append(c.Follows, id)
	}
	// No number of other conflicts may keep a matter from a human.
	if len(c.Follows) >= maxPrecedents && c.Context != highStakes {
		return op.TooLarge("these sides have met in %d conflicts, which is the limit; take them to a human as high_stakes", maxPrecedents)
	}
	return nil
}

// nameOf returns what to call a precedent, which binds even those who may not read it.
func nameOf(tx *op.Tx, id string) string {
	if conflicts.MayRead(tx, id) {
		return id
	}
	return hiddenPrecedent
}

const (
	hiddenPrecedent = "a conflict that you may not read without access.grant"
	// wentToHuman starts the reasoning of an escalation that a precedent caused. The precedent's id and a comma follow.
	wentToHuman = "Two of these sides went to a human in "
)

// shown returns the conflict without the ids of the precedents that the caller may not read.
func (c conflict) shown(tx *op.Tx) conflict {
	c.Follows = slices.DeleteFunc(slices.Clone(c.Follows), func(id string) bool { return isHidden(tx, id) })
	c.resolution, c.Earlier = c.resolution.shown(tx), slices.Clone(c.Earlier)
	for i, r := range c.Earlier {
		c.Earlier[i] = r.shown(tx)
	}
	return c
}

func (r resolution) shown(tx *op.Tx) resolution {
	rest, names := strings.CutPrefix(r.Reasoning, wentToHuman)
	if id, _, _ := strings.Cut(rest, ","); names && isHidden(tx, id) {
		r.Reasoning = wentToHuman + hiddenPrecedent + rest[len(id):]
	}
	return r
}

func isHidden(tx *op.Tx, id string) bool { return conflicts.Has(tx, id) && !conflicts.MayRead(tx, id) }

// precedents returns their ids, sorted.
func (c conflict) precedents(tx *op.Tx) (ids []string) {
	for a, b := range c.pairs() {
		for _, id := range byPair.Entries(tx, table.Only(pairKey(a.ID, b.ID))) {
			if id != c.ID {
				ids = append(ids, id)
			}
		}
	}
	return sortedSet(ids)
}

// Between reports whether a conflict, open or settled, has both of these as sides.
func Between(tx *op.Tx, a, b string) bool { return byPair.Count(tx, table.Only(pairKey(a, b))) > 0 }

func pairKey(a, b string) string { return min(a, b) + "/" + max(a, b) }

func (c conflict) pairKeys() (keys []string) {
	for a, b := range c.pairs() {
		// Outsiders can name two patterns, and would learn of a private conflict through them.
		if !c.Private || a.Kind != kindPattern || b.Kind != kindPattern {
			keys = append(keys, pairKey(a.ID, b.ID))
		}
	}
	return keys
}

func (c conflict) pairs() iter.Seq2[side, side] {
	return func(yield func(a, b side) bool) {
		for i, a := range c.Sides {
			for _, b := range c.Sides[i+1:] {
				if !yield(a, b) {
					return
				}
			}
		}
	}
}
