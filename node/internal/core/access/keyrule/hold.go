package keyrule

import (
	"iter"
	"slices"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// storeNewSubjects is store for rules that change whom some keys are about. No key may
// leave the hold on its subject that way, and one that comes under a hold stops expiring.
func storeNewSubjects(tx *op.Tx, all []tiers.KeyRule) error {
	if len(table.Restricted(tx).Erasing) > 0 {
		return op.Unavailable("an erasure is still removing records, and finds keys by these rules; try again in a moment")
	}
	server := tx.AsServer()
	before := map[table.Ref][]op.Label{}
	for ref, subject := range heldByName(server) {
		before[ref] = append(before[ref], subject)
	}
	store(tx, all)
	for ref, subjects := range before {
		if now := ref.Labels(server); slices.ContainsFunc(subjects, func(l op.Label) bool { return !now.Covers(l) }) {
			return op.Denied("a legal hold keeps keys that have their subject from this rule; see hold.list, and end it first with hold.release")
		}
	}
	suspended := 0
	for ref := range heldByName(server) {
		if ref.Suspend(server) {
			suspended++
		}
		if suspended > table.MaxSuspended {
			return op.TooLarge("this puts more than %d keys that expire under a hold, which is the limit; set rules for longer prefixes first",
				table.MaxSuspended)
		}
	}
	tx.EmitToAll(identity.RightsTopic(identity.Everyone)) // so that blocked commands are judged again
	return nil
}

// heldByName yields the records that a key's name puts under the hold on a subject, each with that subject's label.
func heldByName(tx *op.Tx) iter.Seq2[table.Ref, op.Label] {
	return func(yield func(table.Ref, op.Label) bool) {
		for _, label := range table.Restricted(tx).Held {
			if !label.IsSubject() {
				continue
			}
			for ref := range table.CoveredByName(tx, label) {
				if ref.Holdable() && !yield(ref, label) {
					return
				}
			}
		}
	}
}
