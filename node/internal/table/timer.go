package table

import (
	"cmp"
	"time"

	"folkmoot/node/internal/op"
)

// Timer runs a function on the leader, as an ordinary write, when a record of
// its space expires. It survives restarts and failovers because the record does.
type Timer struct {
	space *Space
	fire  func(tx *op.Tx, r op.Record)
	// step is nil unless it is a stepper, each of whose records has a tag that says when its work began.
	step func(tx *op.Tx, key string) (more bool)
}

// OnExpiry declares a function to run for each record of a space that expires,
// just after its removal. A record that is overwritten first does not fire.
// For a time that concerns one record of a table, use Spec.Deadline.
func OnExpiry(space *Space, fire func(tx *op.Tx, r op.Record)) *Timer {
	space.timer = &Timer{space: space, fire: fire}
	return space.timer
}

// NewStepper declares a timer for long work: it fires again in each batch, for as long as step reports more.
func NewStepper(name string, step func(tx *op.Tx, key string) (more bool)) *Timer {
	space := NewSpace(name)
	t := OnExpiry(space, func(tx *op.Tx, r op.Record) {
		if step(tx, r.Name) {
			space.Put(tx, r.Name, nil, cmp.Or(r.Tag, uint64(r.Expires)), tx.Now())
		}
	})
	t.step = step
	return t
}

// Set makes the timer fire once for key, at the given instant and at no other.
func (t *Timer) Set(tx *op.Tx, key string, at op.Instant) { t.space.Put(tx, key, nil, 0, at) }

// Finish does at once, as the server, all the steps that a stepper has left for key, if any.
func (t *Timer) Finish(tx *op.Tx, key string) {
	if _, pending := t.space.Lapsed(tx, key); pending {
		for t.step(tx.AsServer(), key) {
		}
		t.Cancel(tx, key)
	}
}

// Cancel undoes Set.
func (t *Timer) Cancel(tx *op.Tx, key string) { t.space.Delete(tx, key) }

// AfterExpiry returns what the leader must run once it has removed an expired record of the store, or nil.
func AfterExpiry(r op.Record) func(*op.Tx) {
	space, key := locate(r.Name)
	switch r.Name = key; {
	case space == nil:
		return nil
	case space.table != nil:
		return func(tx *op.Tx) { space.table.removed(tx, r) }
	case space.timer != nil:
		return func(tx *op.Tx) { space.timer.fire(tx, r) }
	}
	return nil
}

// AtDeadline does, for the leader, what a table declared for a record of the store that is due.
func AtDeadline(tx *op.Tx, r op.Record) {
	ref := refAt(r.Name)
	t := ref.space().table
	r, _ = t.record(tx, ref.Key) // a hold may have changed its expiry
	if value := t.current(tx, r); !t.spec.timeout(tx, value) {
		t.put(tx, ref.Key, value, t.space.Due(tx, r))
	}
}

// retryDeadlineAfter is how long a record waits if what its deadline called for has failed.
const retryDeadlineAfter = 10 * time.Second

// overdueTag marks a record whose deadline has passed, although its header has a later one from PostponeDeadline.
const overdueTag = 1

// PostponeDeadline has AtDeadline run again later for a record of the store, because it has just failed.
// Reads go on applying Lapse meanwhile.
func PostponeDeadline(tx *op.Tx, r op.Record) {
	r, _ = tx.View().Get(r.Name) // a hold may have changed its expiry
	header := *r.Header
	header.Due = int64(tx.Now().Add(retryDeadlineAfter))
	tx.Writer().PutWithHeader(r.Name, tx.Value(r), overdueTag, r.Expires, header)
}

// AnyDue reports whether the leader has yet to deal with some expiry or deadline that has passed, in any table.
func AnyDue(tx *op.Tx) bool {
	for r := range tx.View().Expiring(0) {
		return r.Deadline() <= int64(tx.Now())
	}
	return false
}

// Swept reports whether all that had expired by an instant has been removed, and all long work begun by then is done.
func Swept(tx *op.Tx, by op.Instant) bool {
	for r := range tx.View().Expiring(0) {
		if r.Deadline() > int64(tx.Now()) {
			break
		}
		space, _ := locate(r.Name)
		stepping := space != nil && space.timer != nil && space.timer.step != nil
		if r.Deadline() <= int64(by) || stepping && r.Tag != 0 && r.Tag <= uint64(by) {
			return false
		}
	}
	return true
}

// Budget bounds one step of long work, so that other writers get their turn.
type Budget struct {
	tx           *op.Tx
	items, until int
}

const (
	stepItems = 1000
	stepBytes = 2 << 20 // read and written
)

// NewBudget starts a step.
func NewBudget(tx *op.Tx) *Budget { return &Budget{tx, stepItems, tx.MovedBytes() + stepBytes} }

// Spend reports whether there is room for one more item.
func (b *Budget) Spend() bool {
	b.items--
	return b.items >= 0 && b.tx.MovedBytes() < b.until
}
