package pattern

import (
	"iter"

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

// Find returns the current version of a pattern, with its record.
func Find(tx *op.Tx, id string) (Pattern, error) {
	p, err := find(tx, id)
	return withRecord(tx, p), err
}

func withRecord(tx *op.Tx, p Pattern) Pattern {
	p.Record, _ = records.Get(tx, p.ID)
	return p
}

// shown adds to a stored version what callers see beside it.
func shown(tx *op.Tx, p Pattern) Pattern {
	if p.Status == Active && revisions.Has(tx, p.ID) {
		p.Pending = p.Version + 1
	}
	return withTwins(tx, withRecord(tx, p))
}

// Waiting yields, by id, the patterns and revisions that wait for a validator.
func Waiting(tx *op.Tx, after string) iter.Seq2[string, Pattern] {
	return table.Undecided(tx, patterns, after)
}
