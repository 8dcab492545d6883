package erase

import (
	"encoding/json"
	"slices"

	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

// maxReplayed keeps the receipts of one replay, which are signed together, within what one entry may write.
const maxReplayed = 5000

// Replay returns the server's calls that repeat a ledger's erasures on an older
// state, which must not know them. Let each finish before the next.
func (l Ledger) Replay() (calls []op.Call) {
	for entries := range slices.Chunk(l.Entries, maxReplayed) {
		calls = append(calls, op.NewCall(replayOp, entries))
	}
	return calls
}

var replayOp = &op.Row{
	Spec: op.Spec{Name: "erase.replay", Internal: true}, Writes: true,
	Run: func(tx *op.Tx) (reply.Reply, error) {
		var missed []entry
		if err := json.Unmarshal(tx.Call.Args[0], &missed); err != nil {
			return nil, err
		}
		tx.About("erasure", "ledger")
		replay(tx.AsServer(), missed)
		return reply.OK, nil
	},
}

func replay(tx *op.Tx, missed []entry) {
	m, all := newMatcher(tx), marks{}
	for _, e := range missed {
		m.add(e.marks, e.At.UnixMilli())
		all.Hashes = append(all.Hashes, e.Hashes...)
	}
	// No erasure goes past a hold, so any that covers these was released after the backup.
	hold.EndErased(tx, func(label op.Label) bool { _, found := m.find(label, 0); return found })
	gone, tally := selector.Reach(tx, m.present(tx))
	var ids []string
	for _, e := range missed {
		e.enter(tx, erasure{RequestedBy: op.ServerName, Counts: tally.Counts, Replayed: true})
		ids = append(ids, e.ID)
	}
	reached := m.marks(gone)
	all.Hashes, all.PrefixBytes = append(all.Hashes, reached.Hashes...), slices.Concat(m.prefixBytes, reached.PrefixBytes)
	begin(tx, ids, gone, all)
}

// present returns the erased labels that records of this state have.
func (m *matcher) present(tx *op.Tx) op.Selection {
	var labels []op.Label
	for label := range table.AllLabels(tx) {
		if found, ok := m.find(label, 0); ok && (len(labels) == 0 || labels[len(labels)-1] != found) {
			labels = append(labels, found)
		}
	}
	return op.Select(labels...)
}

// AtWork reports whether any erasure is pending.
func AtWork(tx *op.Tx) bool { return jobs.Count(tx, table.All)+resealing.Count(tx, table.All) > 0 }
