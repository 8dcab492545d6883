package pattern

import (
	"iter"
	"slices"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// find returns the current version as it is stored.
func find(tx *op.Tx, id string) (Pattern, error) {
	p, ok := patterns.Get(tx, id)
	if !ok {
		return p, op.NotFound("there is no pattern %.200q, or it expired unreviewed; pattern.list shows them", id)
	}
	return p, nil
}

// findInLibrary is find for what only a promoted pattern allows.
func findInLibrary(tx *op.Tx, id string) (Pattern, error) {
	p, err := find(tx, id)
	switch {
	case err != nil || p.Status.inLibrary():
		return p, err
	case p.Status == Rejected:
		return Pattern{}, op.Precondition("%s was rejected, so it is not in the library; stage a new pattern", p.ID)
	}
	return Pattern{}, op.Precondition("%s is %s, and not yet in the library; a validator must promote it first", p.ID, p.Status)
}

// Find returns the current version of a pattern, with the record that everyone may see.
func Find(tx *op.Tx, id string) (Pattern, error) {
	p, err := find(tx, id)
	p.Record = recordOf(tx, p.ID, access.Lifted(tx))
	return p, err
}

// MayRead reports whether there is a pattern with this id that the caller may read.
func MayRead(tx *op.Tx, id string) bool { return patterns.MayRead(tx, id) }

// Nameable returns ids for a result. It takes out those that could be of patterns that the caller may not read.
func Nameable(tx *op.Tx, ids []string) []string {
	ids = slices.DeleteFunc(ids, func(id string) bool { return !MayRead(tx, id) && !access.KnowsEveryone(tx) })
	for _, id := range ids {
		tx.Show(patterns.Ref(id).Labels(tx)...)
	}
	return ids
}

// shown adds to a stored version what callers see beside it.
func shown(tx *op.Tx, p Pattern) Pattern {
	if p.Status == Active && revisions.MayRead(tx, p.ID) {
		p.Pending = p.Version + 1
	}
	p.Record = recordOf(tx, p.ID, access.KnowsEveryone(tx))
	return withTwins(tx, p)
}

// Waiting yields, by id, the patterns and revisions that wait for a validator.
func Waiting(tx *op.Tx, after string) iter.Seq2[string, Pattern] {
	return table.Undecided(tx, patterns, after)
}
