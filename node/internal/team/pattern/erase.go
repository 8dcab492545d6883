package pattern

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// lastUnaffected returns the latest superseded version that an erasure leaves alone.
func lastUnaffected(tx *op.Tx, id string, gone op.Selection) (key string, p Pattern, found bool) {
	if gone.Covers(op.PatternLabel(id)) {
		return "", p, false
	}
	for key := range past.KeysBackward(tx, table.Prefix(id+"/")) {
		if p, _ := past.GetUnchecked(tx, key); p.Status == Superseded && !gone.Covers(past.Labels(p)...) {
			return key, p, true
		}
	}
	return "", p, false
}

// rollBack puts an earlier version in the place of one that is erased.
func rollBack(tx *op.Tx, id string, current Pattern, gone table.Erasure) bool {
	key, earlier, found := lastUnaffected(tx, id, gone.Selection)
	if found {
		past.Delete(tx, key)
		earlier.Status, earlier.OwnedBy = current.Status, current.OwnedBy
		patterns.Put(tx, id, earlier)
	}
	return found
}

// allOfPattern makes an erasure take the whole pattern, unless it can be rolled back.
func allOfPattern(tx *op.Tx, id string, _ Pattern, gone table.Erasure) []op.Label {
	if _, _, stays := lastUnaffected(tx, id, gone.Selection); stays {
		return nil
	}
	return []op.Label{op.PatternLabel(id)}
}

// lastVersionOf yields the key in lastVersions that a pattern's label covers.
func lastVersionOf(tx *op.Tx, l op.Label) iter.Seq[string] {
	if id, ok := strings.CutPrefix(string(l), string(op.PatternLabel(""))); ok {
		return lastVersions.Keys(tx, table.Only(id))
	}
	return func(func(string) bool) {}
}

// IsSynthesisUnchecked reports whether there is a pattern with this id that a conflict staged.
func IsSynthesisUnchecked(tx *op.Tx, id string) bool {
	p, _ := patterns.GetUnchecked(tx, id)
	return p.Synthesis
}
