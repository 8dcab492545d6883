package conflict

import (
	"folkmoot/node/internal/op"
)

type ref struct {
	ID string `json:"id" help:"the conflict's id"`
}

func find(tx *op.Tx, id string) (conflict, error) {
	c, ok := conflicts.GetIf(tx, id, func(c conflict) bool { return c.visible(tx) })
	if !ok {
		return conflict{}, op.NotFound("there is no conflict %.200q that you may read, or it lapsed unresolved; conflict.list shows them",
			id)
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
	return op.Conflict("%s is settled (%s, for %s); a human steward can override that with conflict.resolve, an option and a reason",
		c.ID, c.State, c.Chosen)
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
