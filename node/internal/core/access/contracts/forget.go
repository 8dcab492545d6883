package contracts

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// ForgetRun drops what was noted of an erased run's changes. ForgetKeys drops the rest.
func ForgetRun(tx *op.Tx, run string) {
	for key := range changes.Keys(tx, table.Prefix(run+"/")) {
		changes.Delete(tx, key)
	}
	for r := range products.Ascend(tx, table.Prefix(run+"/")) {
		products.Delete(tx, r.Name)
	}
	writeCounts.Delete(tx, run)
}

// ForgetChange drops the note that a run changed a document, which has been erased.
func ForgetChange(tx *op.Tx, run, path string) {
	changes.Delete(tx, run+"/"+path)
	for r := range products.Ascend(tx, table.Prefix(run+"/"+path+"#")) {
		products.Delete(tx, r.Name)
	}
}

// An erasure reaches the names of the keys that open runs have changed.
func init() {
	table.DeclareRaw(changedKeys, table.RawSpec{Label: changedKeyLabel, Find: changedKeysUnder})
}

func changedKeysUnder(tx *op.Tx, l op.Label) iter.Seq[string] {
	return func(yield func(string) bool) {
		if _, isPrefix := l.Key(); !isPrefix {
			return
		}
		for r := range changedKeys.Ascend(tx, table.All) {
			if (op.Selection{l}).Covers(changedKeyLabel(r.Name)) && !yield(r.Name) {
				return
			}
		}
	}
}

func changedKeyLabel(key string) op.Label {
	_, resource, _ := strings.Cut(key, "/")
	return op.KeyLabel(strings.TrimPrefix(resource, contract.Target{Key: true}.String()))
}
