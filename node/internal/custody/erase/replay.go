package erase

import (
	"cmp"
	"encoding/json"
	"slices"

	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// maxReplayed keeps the receipts of one replay, which are signed together, within what one entry may write.
const maxReplayed = 5000

// Shares are the records and lines of a backup that are also another's, or untagged, and that nobody has chosen for.
type Shares struct {
	Shared   []table.Share `json:"shared,omitempty"`
	Unlisted int           `json:"shared_unlisted,omitempty"`
}

// Add appends others, and counts those that are too many to list.
func (s *Shares) Add(others Shares) {
	n := min(len(others.Shared), selector.MaxListed-len(s.Shared))
	s.Shared, s.Unlisted = append(s.Shared, others.Shared[:n]...), s.Unlisted+others.Unlisted+len(others.Shared)-n
}

// CheckChoice refuses a choice for what is shared that is neither empty nor one that erase.request takes.
func CheckChoice(shared string) error {
	if shared != "" && shared != keepShared && shared != eraseShared {
		return op.Invalid("shared must be %s or %s, not %.80q", keepShared, eraseShared, shared)
	}
	return nil
}

// Replay repeats a ledger's erasures on an older state, which must not know them.
// run makes a call as the server, once no erasure is pending.
//
// An erasure that needed no choice when it was requested may need one here, since what was shared may have gone in between.
// Replay returns what those erasures share, and gives them the choice that is passed. If that is empty, it leaves them out.
func (l Ledger) Replay(shared string, run func(op.Call) ([]byte, error)) (found Shares, _ error) {
	if len(l.Entries) == 0 {
		return found, nil
	}
	for rest := l.Entries; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxReplayed) && rest[0].replaysWith(rest[n]) {
			n++
		}
		var left undecided
		result, err := run(op.NewCall(replayOp, repeated{rest[:n], l.KeyRules[rest[0].KeyRules]}))
		if err = cmp.Or(err, json.Unmarshal(result, &left)); err != nil {
			return found, err
		}
		// While others go ahead, those that are left try again, since the others may take what they shared.
		if len(left.Entries) == n {
			found.Add(left.Shares)
			left.choose(shared)
		}
		rest = append(left.Entries, rest[n:]...)
	}
	_, err := run(op.NewCall(replayOp, repeated{})) // which leaves no key rule borrowed
	return found, err
}

// repeated are erasures that are repeated as one, and the key rules that they went by.
type repeated struct {
	Entries  []entry         `json:"entries"`
	KeyRules []tiers.KeyRule `json:"key_rules"`
}

// undecided are the erasures that were not repeated for want of a choice.
type undecided struct {
	Entries []entry `json:"entries"`
	Shares
}

func (u *undecided) choose(shared string) {
	if shared == "" {
		u.Entries = nil
	}
	for i := range u.Entries {
		u.Entries[i].Shared = shared
	}
}

// replaysWith reports whether two erasures can be repeated as one. Those that keep what is
// shared can only if both are of subjects, since each other selector has its own idea of who is another.
func (e entry) replaysWith(other entry) bool {
	return e.KeyRules == other.KeyRules && e.AnySpelling == other.AnySpelling && e.Shared == other.Shared &&
		(e.Shared != keepShared || e.Kind == "subject" && other.Kind == "subject")
}

var replayOp = op.ServerWrite("erase.replay", func(tx *op.Tx, missed repeated) (left undecided, _ error) {
	tx.About("erasure", "ledger")
	keyrule.Borrow(tx, missed.KeyRules)
	if missed.KeyRules != nil {
		ruleSets.Put(tx, missed.Entries[0].KeyRules, missed.KeyRules)
	}
	if missed.Entries != nil {
		left = replay(tx.AsServer(), missed.Entries)
	}
	return left, nil
})

// replay begins each of the erasures that has its choice, or needs none.
func replay(tx *op.Tx, missed []entry) (left undecided) {
	present := presentLabels(tx, missed)
	var decided []entry
	for _, e := range missed {
		if e.Shared == "" {
			p := present.plan(tx, e.marks)
			if p.FindShared(false); len(p.Shared) > 0 {
				left.Entries = append(left.Entries, e)
				left.Add(Shares{p.Shared, p.Unlisted()})
				continue
			}
		}
		decided = append(decided, e)
	}
	if decided != nil {
		repeat(tx, decided, present)
	}
	return left
}

func repeat(tx *op.Tx, missed []entry, present labelsByHash) {
	m, all := matcherOf(tx, missed), marks{Shared: missed[0].Shared, AnySpelling: missed[0].AnySpelling}
	for _, e := range missed {
		all.Hashes = append(all.Hashes, e.Hashes...)
	}
	// No erasure goes past a hold, so any that covers these was released after the backup.
	hold.EndErased(tx, func(label op.Label) bool { _, found := m.find(label, 0); return found })
	p := present.plan(tx, all)
	if all.Shared == keepShared {
		p.FindShared(true)
	}
	var ids []string
	for _, e := range missed {
		e.enter(tx, erasure{RequestedBy: op.ServerName, Counts: p.Gone.Counts, Kept: p.KeptCounts(), Replayed: true})
		ids = append(ids, e.ID)
	}
	reached := m.marks(slices.DeleteFunc(slices.Clone(p.Selection), op.Label.IsSubject), all.Shared)
	all.Hashes, all.PrefixBytes = append(all.Hashes, reached.Hashes...), slices.Concat(m.prefixBytes, reached.PrefixBytes)
	begin(tx, ids, p, all)
}

func matcherOf(tx *op.Tx, entries []entry) *matcher {
	m := newMatcher(tx)
	for _, e := range entries {
		m.add(e.marks, e.At.UnixMilli())
	}
	return m
}

type labelsByHash map[string]op.Label

// presentLabels returns the erased labels that records of this state have.
func presentLabels(tx *op.Tx, entries []entry) labelsByHash {
	m, present := matcherOf(tx, entries), labelsByHash{}
	var last op.Label
	for label := range table.AllLabels(tx) {
		if found, ok := m.find(label, 0); ok && found != last {
			present[m.sum(string(found))], last = found, found
		}
	}
	return present
}

// plan plans the erasure of those labels that are among the marks.
func (present labelsByHash) plan(tx *op.Tx, erased marks) *selector.Plan {
	var labels, spellings []op.Label
	for _, sum := range erased.Hashes {
		if label, found := present[sum]; found {
			labels = append(labels, label)
		}
	}
	if !erased.AnySpelling {
		spellings = labels
	}
	return selector.NewPlan(tx, op.Select(labels...), spellings)
}

// AtWork reports whether any erasure is pending.
func AtWork(tx *op.Tx) bool { return jobs.Count(tx, table.All)+resealing.Count(tx, table.All) > 0 }
