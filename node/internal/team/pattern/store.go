package pattern

import (
	"fmt"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var (
	patterns  = table.New[Pattern]("pattern")          // the current version, by id
	revisions = table.New[Pattern]("pattern.revision") // what waits to replace it, by id
	past      = table.New[Pattern]("pattern.past")     // superseded versions and rejected revisions, by pastKey
	// byStatus finds the few staged among the many active. A revision is under staged/id.
	byStatus = table.New[op.None]("pattern.status")
)

func (p Pattern) statusKey() string { return string(p.Status) + "/" + p.ID }

// A version's rejected revisions sort before the one that was accepted.
func pastKey(id string, version int) string { return rejectedPrefix(id, version) + "~" }

func rejectedPrefix(id string, version int) string { return fmt.Sprintf("%s/%06d/", id, version) }

// home is the table of a version that is current, or waits to be.
func (p Pattern) home() table.Table[Pattern] {
	if p.Revises != 0 && p.Status.undecided() {
		return revisions
	}
	return patterns
}

func store(tx *op.Tx, p Pattern, expires op.Instant) {
	expires = p.home().PutUntil(tx, p.ID, p, expires)
	byStatus.PutUntil(tx, p.statusKey(), op.None{}, expires)
}

// remove passes a hold, since a version that is decided on is stored again.
func remove(tx *op.Tx, p Pattern) {
	p.home().DeleteMoved(tx, p.ID)
	byStatus.Delete(tx, p.statusKey())
}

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

// withStatus yields stored versions by id.
func withStatus(tx *op.Tx, status Status, after string) iter.Seq2[string, Pattern] {
	prefix := string(status) + "/"
	return func(yield func(string, Pattern) bool) {
		for key := range byStatus.Keys(tx, table.Prefix(prefix).After(prefix+after)) {
			id, home := key[len(prefix):], patterns
			if status == Staged && revisions.Has(tx, id) {
				home = revisions
			}
			if p, ok := home.Look(tx, id); ok && !yield(id, p) {
				return
			}
		}
	}
}

// Waiting yields the patterns and revisions that wait for a validator.
func Waiting(tx *op.Tx) iter.Seq[Pattern] {
	return func(yield func(Pattern) bool) {
		for _, p := range withStatus(tx, Staged, "") {
			if !yield(p) {
				return
			}
		}
	}
}
