package erase

import (
	"cmp"
	"encoding/json"
	"slices"

	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// maxReplayed keeps the receipts of one replay, which are signed together, within what one entry may write.
const maxReplayed = 5000

// Replay returns the server's calls that repeat a ledger's erasures on an older
// state, which must not know them. Let each finish before the next.
func (l Ledger) Replay() (calls []op.Call) {
	for rest := l.Entries; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxReplayed) && rest[0].replaysWith(rest[n]) {
			n++
		}
		calls, rest = append(calls, op.NewCall(replayOp, repeated{rest[:n], l.KeyRules[rest[0].KeyRules]})), rest[n:]
	}
	if calls != nil {
		calls = append(calls, op.NewCall(replayOp, repeated{})) // which leaves no key rule borrowed
	}
	return calls
}

// repeated are erasures that are repeated as one, and the key rules that they went by.
type repeated struct {
	Entries  []entry         `json:"entries"`
	KeyRules []tiers.KeyRule `json:"key_rules"`
}

// replaysWith reports whether two erasures can be repeated as one. Those that keep what is
// shared can only if both are of subjects, since each other selector has its own idea of who is another.
func (e entry) replaysWith(other entry) bool {
	if e.KeyRules != other.KeyRules {
		return false
	}
	if e.Shared != keepShared && other.Shared != keepShared {
		return true
	}
	return e.Shared == other.Shared && e.Kind == "subject" && other.Kind == "subject"
}

var replayOp = &op.Row{
	Spec: op.Spec{Name: "erase.replay", Internal: true}, Writes: true,
	Run: func(tx *op.Tx) (reply.Reply, error) {
		var missed repeated
		if err := json.Unmarshal(tx.Call.Args[0], &missed); err != nil {
			return nil, err
		}
		tx.About("erasure", "ledger")
		keyrule.Borrow(tx, missed.KeyRules)
		if missed.KeyRules != nil {
			ruleSets.Put(tx, missed.Entries[0].KeyRules, missed.KeyRules)
		}
		if missed.Entries != nil {
			replay(tx.AsServer(), missed.Entries)
		}
		return reply.OK, nil
	},
}

func replay(tx *op.Tx, missed []entry) {
	m, all := newMatcher(tx), marks{}
	for _, e := range missed {
		m.add(e.marks, e.At.UnixMilli())
		all.Hashes = append(all.Hashes, e.Hashes...)
		all.Shared = cmp.Or(all.Shared, e.Shared)
	}
	// No erasure goes past a hold, so any that covers these was released after the backup.
	hold.EndErased(tx, func(label op.Label) bool { _, found := m.find(label, 0); return found })
	p := selector.NewPlan(tx, m.present(tx), all.Shared == keepShared)
	var ids []string
	for _, e := range missed {
		e.enter(tx, erasure{RequestedBy: op.ServerName, Counts: p.Gone.Counts, Kept: p.KeptCounts(), Replayed: true})
		ids = append(ids, e.ID)
	}
	reached := m.marks(p.Selection, all.Shared)
	all.Hashes, all.PrefixBytes = append(all.Hashes, reached.Hashes...), slices.Concat(m.prefixBytes, reached.PrefixBytes)
	begin(tx, ids, p, all)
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
