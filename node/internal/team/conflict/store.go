package conflict

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/node/internal/team/session"
)

const idPrefix = "con"

// While a conflict is open, its records in all of these expire together.
var (
	conflicts = table.New[conflict]("conflict")        // by id
	inOrder   = table.New[string]("conflict.order")    // ids, by position
	unsettled = table.New[string]("conflict.waiting")  // ids, by id
	private   = table.New[string]("conflict.private")  // ids, by session/id
	byPair    = table.New[precedent]("conflict.sides") // by pairKey and id
)

// A conflict that has lapsed cannot say who may read it, so then its keys decide.
var feeds = []*op.Feed{
	op.NewFeed("conflict", func(tx *op.Tx, id string) (string, bool) {
		if recommendation.IsPublicID(id) {
			return id, true
		}
		c, exists := conflicts.Look(tx, id)
		return id, exists && c.visible(tx)
	}, conflicts),
	op.NewFeed("conflict", func(tx *op.Tx, key string) (string, bool) {
		sessionID, id, _ := strings.Cut(key, "/")
		return id, !conflicts.Has(tx, id) && session.TakesPart(tx, sessionID)
	}, private),
}

// precedent is what a conflict means for another between two of its sides.
type precedent struct {
	ID      string   `json:"id"`
	State   state    `json:"state"`
	Context string   `json:"context"`
	Between []string `json:"between"` // sorted
}

func (p precedent) awaitsHuman() bool {
	return p.State == stateEscalated || p.State == stateOpen && p.Context == highStakes
}

// binds reports whether a rule that settled c would go round a human.
func (p precedent) binds(c conflict) bool {
	return p.awaitsHuman() || p.State == stateDecided && !c.OpenedByHuman && c.Context != highStakes
}

func pairKey(a, b string) string { return min(a, b) + "/" + max(a, b) + "/" }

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

func (c conflict) pairKeys() (keys []string) {
	for a, b := range c.pairs() {
		// Outsiders can name two patterns, and would learn of a private conflict through them.
		if !c.Private || a.Kind != kindPattern || b.Kind != kindPattern {
			keys = append(keys, pairKey(a.ID, b.ID)+c.ID)
		}
	}
	return keys
}

// precedents returns the other conflicts that share two sides with c.
func (c conflict) precedents(tx *op.Tx) (found []precedent) {
	seen := map[string]bool{c.ID: true}
	for a, b := range c.pairs() {
		for _, p := range byPair.Scan(tx, table.Prefix(pairKey(a.ID, b.ID))) {
			if !seen[p.ID] && conflicts.Has(tx, p.ID) {
				found, seen[p.ID] = append(found, p), true
			}
		}
	}
	slices.SortFunc(found, func(a, b precedent) int { return strings.Compare(a.ID, b.ID) })
	return found
}

// Between reports whether a conflict, open or settled, has both of these as sides.
func Between(tx *op.Tx, a, b string) bool { return byPair.Count(tx, table.Prefix(pairKey(a, b))) > 0 }

func store(tx *op.Tx, c conflict, expires op.Instant) {
	if !c.State.settled() { // outcomes still change, so weighed adds them at each reading
		c.Evidence = slices.DeleteFunc(slices.Clone(c.Evidence), func(e evidence) bool { return e.Reporter == "" })
	}
	expires = conflicts.PutUntil(tx, c.ID, c, expires)
	inOrder.PutUntil(tx, recommendation.Position(c.OpenedAt, c.ID), c.ID, expires)
	if c.State.settled() {
		unsettled.Delete(tx, c.ID)
	} else {
		unsettled.PutUntil(tx, c.ID, c.ID, expires)
	}
	if c.Private {
		private.PutUntil(tx, c.SessionIDs[0]+"/"+c.ID, c.ID, expires)
	}
	for _, key := range c.pairKeys() {
		byPair.PutUntil(tx, key, precedent{c.ID, c.State, c.Context, sortedSet(c.Between)}, expires)
	}
}

// clearing removes the conflicts of a deleted private session, which nobody may read any more.
var clearing = session.NewClearer("conflict.clear", func(tx *op.Tx, sessionID string) (more bool) {
	for _, c := range conflicts.Follow(tx, private.Scan(tx, table.Prefix(sessionID+"/"))) {
		remove(tx, c)
		return true
	}
	return false
})

type ref struct {
	ID string `json:"id" help:"the conflict's id"`
}

func find(tx *op.Tx, id string) (conflict, error) {
	c, ok := conflicts.Get(tx, id)
	if !ok || !c.visible(tx) {
		return conflict{}, op.NotFound("there is no conflict %.200q that you may read, or it lapsed unresolved; conflict.list shows them", id)
	}
	return c, nil
}

// findUnsettled is find for adding to a negotiation.
func findUnsettled(tx *op.Tx, id string) (conflict, error) {
	c, err := find(tx, id)
	if err == nil && c.State.settled() {
		return conflict{}, c.alreadySettled()
	}
	return c, err
}

func (c conflict) alreadySettled() error {
	return op.Conflict("%s is settled (%s, for %s); a human steward can override that with conflict.resolve, an option and a reason", c.ID, c.State, c.Chosen)
}

const maxSubjects = 1000

// amend stores what has been added to an unsettled conflict, with the people whom it is about.
func amend(tx *op.Tx, c conflict, about op.About) error {
	before := len(c.Subjects)
	if c.About = c.And(about); len(c.Subjects) > max(before, maxSubjects) {
		return op.TooLarge("%s would be about more than %d subjects, which is the limit; name fewer", c.ID, maxSubjects)
	}
	conflicts.Update(tx, c.ID, c)
	return nil
}
