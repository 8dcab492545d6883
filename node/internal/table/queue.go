package table

import (
	"iter"
	"maps"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/ttlstore"
)

// Decision says which of a table's records wait for a decision. All tables share one index of those.
type Decision[T any] struct {
	// Kind names the queue, such as "proposal". Tables whose keys are alike may share one.
	Kind string
	Open func(T) bool
	// Tier, if set, is the least that can decide any of them, so that the queue of a lower one reads none.
	Tier tiers.Tier
	// Item describes an open record, or reports false if it is not the caller's to decide.
	Item func(tx *op.Tx, value T) (QueueItem, bool)
}

// QueueItem is one decision to be made. Its ID is its record's key.
type QueueItem struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	From      string    `json:"from"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Twins     any       `json:"twins,omitempty" help:"what it nearly repeats"`
	op.About

	// FindTwins, if set, gives Twins. It searches the library, so it is called only for those who want them.
	FindTwins func() any `json:"-"`
}

// Queue yields what the caller may decide, in order of ID, starting after the one given.
type Queue func(tx *op.Tx, after string) iter.Seq[QueueItem]

var queues = map[string]Queue{}

// AddQueue declares a queue of items that are addressed to their deciders, and so have an index by addressee.
func AddQueue(kind string, waiting Queue) { queues[kind] = waiting }

// Queues yields every queue, in order of kind.
func Queues() iter.Seq2[string, Queue] {
	return func(yield func(string, Queue) bool) {
		for _, kind := range slices.Sorted(maps.Keys(queues)) {
			if !yield(kind, queues[kind]) {
				return
			}
		}
	}
}

func queuePrefix(kind string) string { return queueKey + kind + "\x00" }

func (t *base) joinQueue() {
	AddQueue(t.queue, func(tx *op.Tx, after string) iter.Seq[QueueItem] {
		return func(yield func(QueueItem) bool) {
			if tx.Caller.Tier < t.deciderTier {
				return
			}
			t.eachUndecided(tx, after, func(owner *base, _ string, value any) bool {
				item, theirs := owner.spec.item(tx, value)
				return !theirs || yield(item)
			})
		}
	})
}

// eachUndecided visits the open records of the table's queue, those of other tables that share it included.
func (t *base) eachUndecided(tx *op.Tx, after string, visit func(owner *base, key string, value any) bool) {
	from, to := t.storedSpan(All.After(after)).within(queuePrefix(t.queue))
	for _, r := range t.entries(tx, ttlstore.Entry{Key: from}, to) {
		space, stored := locate(r.Name)
		owner := space.table
		r.Name = stored
		stillOpen := func(key string, value any) bool {
			return !owner.spec.facts(key, value).undecided || visit(owner, key, value)
		}
		if !owner.offer(tx, owner.ids.key(stored), r, stillOpen) {
			return
		}
	}
}

// Undecided is Table.Scan for the records that wait in a table's queue. Tables that share the queue must share a type.
func Undecided[T any](tx *op.Tx, t Table[T], after string) iter.Seq2[string, T] {
	return typedAll[T](func(yield func(string, any) bool) {
		t.base.eachUndecided(tx, after, func(_ *base, key string, value any) bool { return yield(key, value) })
	})
}
