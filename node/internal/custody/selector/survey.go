package selector

import (
	"hash/maphash"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Counts are numbers of records, by kind.
type Counts map[string]int

// Tally counts records, each once however many labels lead to it.
type Tally struct {
	Counts Counts

	seed maphash.Seed
	seen map[uint64]struct{}
}

// NewTally returns an empty Tally.
func NewTally() *Tally { return &Tally{Counts{}, maphash.MakeSeed(), map[uint64]struct{}{}} }

// Add counts the record, and reports whether it is new.
func (t *Tally) Add(ref table.Ref) bool {
	if t.Has(ref) {
		return false
	}
	t.seen[maphash.Comparable(t.seed, ref)] = struct{}{}
	if kind := ref.Kind(); kind != "" {
		t.Counts[kind]++
	}
	return true
}

// Has reports whether the record has been added.
func (t *Tally) Has(ref table.Ref) bool {
	_, seen := t.seen[maphash.Comparable(t.seed, ref)]
	return seen
}

// Reach returns the labels with those of all that cannot outlive their records, and the records of them all.
// It opens only the records that can take others along.
func Reach(tx *op.Tx, labels op.Selection) (op.Selection, *Tally) {
	tally := NewTally()
	for wave := labels; len(wave) > 0; {
		var taken []op.Label
		for _, label := range wave {
			for ref := range table.Covered(tx, label) {
				tally.Add(ref)
				for _, other := range ref.AlsoErases(tx, labels) {
					if !labels.Covers(other) {
						taken = append(taken, other)
					}
				}
			}
		}
		wave, labels = op.Select(taken...), op.Select(append(taken, labels...)...)
	}
	return labels, tally
}
