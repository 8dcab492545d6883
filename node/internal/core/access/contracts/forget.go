package contracts

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// ForgetRun drops what was noted of an erased run's changes. ForgetKeys drops the rest.
func ForgetRun(tx *op.Tx, run string) {
	for key := range changes.Keys(tx, op.Prefix(run+"/")) {
		changes.Delete(tx, key)
	}
	for r := range products.Ascend(tx, op.Prefix(run+"/")) {
		products.Delete(tx, r.Name)
	}
	writeCounts.Delete(tx, run)
}

// ForgetChange drops the note that a run changed a document, which has been erased.
func ForgetChange(tx *op.Tx, run, path string) {
	changes.Delete(tx, run+"/"+path)
	for r := range products.Ascend(tx, op.Prefix(run+"/"+path+"#")) {
		products.Delete(tx, r.Name)
	}
}

// KeyChanges keeps the names of the keys that open runs have changed.
var KeyChanges = op.KeepUnlabelled(changedKeys, "", op.Unlabelled{Label: changedKeyLabel, Find: func(tx *op.Tx, l op.Label) iter.Seq[string] {
	return func(yield func(string) bool) {
		if _, isPrefix := l.Key(); !isPrefix {
			return
		}
		for r := range changedKeys.Ascend(tx, op.Span{}) {
			if (op.Selection{l}).Covers(changedKeyLabel(r.Name)) && !yield(r.Name) {
				return
			}
		}
	}
}})

func changedKeyLabel(key string) op.Label {
	_, resource, _ := strings.Cut(key, "/")
	return op.KeyLabel(strings.TrimPrefix(resource, contract.Target{Key: true}.String()))
}
