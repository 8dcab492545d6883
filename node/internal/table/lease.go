package table

import (
	"cmp"
	"iter"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Lease lets one identity hold a record for a time. Keep it in the record, and name it in the
// table's Spec, which then lapses it on time and finds it by its holder.
type Lease struct {
	Holder string `json:"holder,omitempty"`
	// Fence is the fencing token. It is higher than that of every earlier lease from the same counter.
	Fence  uint64        `json:"fence,omitempty"`
	Length time.Duration `json:"-" cbor:"lease_length,omitempty"`
	Until  op.Instant    `json:"-" cbor:"lease_until,omitempty"`
}

// Grant gives the caller a lease from now. It has a fence unless fences is empty.
func Grant(tx *op.Tx, fences Counter, length time.Duration) Lease {
	l := Lease{Holder: tx.Caller.Name}
	if fences != "" {
		l.Fence = fences.Next(tx)
	}
	l.Renew(tx, length)
	return l
}

// Renew starts the lease afresh. With a length of zero, it is as long as before.
func (l *Lease) Renew(tx *op.Tx, length time.Duration) {
	l.Length = cmp.Or(length, l.Length)
	l.Until = tx.Now().Add(l.Length)
}

// End ends the lease. Only its fence is kept.
func (l *Lease) End() { *l = Lease{Fence: l.Fence} }

// Active reports whether the lease has neither ended nor lapsed.
func (l Lease) Active(tx *op.Tx) bool { return l.Until > tx.Now() }

// HeldUnder reports whether the lease is active, the caller's, and has that fence.
func (l Lease) HeldUnder(tx *op.Tx, fence uint64) bool {
	return l.Active(tx) && l.Holder == tx.Caller.Name && l.Fence == fence
}

func (t *base) leasedKey(holder string) string { return holderKey + t.space.prefix + holder }

// LeasedTo is Table.Scan for the records whose lease an identity holds, after the one whose key is given, if any.
// A lease that has only just lapsed may be among them.
func LeasedTo[T any](tx *op.Tx, t Table[T], holder, after string) iter.Seq2[string, T] {
	return typedAll[T](t.base.find(tx, t.base.leasedKey(holder), after))
}

// CountLeasedTo returns how many records LeasedTo has.
func (t *base) CountLeasedTo(tx *op.Tx, holder string) int {
	return tx.View().CountEntries(Only(holder).within(t.leasedKey("")))
}

// Holders yields each identity that holds a lease on any of the table's records. It reads no record.
func (t *base) Holders(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := t.leasedKey("")
		from, to := All.within(prefix)
		for more := true; more; {
			more = false
			for key := range tx.View().Entries(ttlstore.Entry{Key: from}, to) {
				from, more = key+"\x00", yield(key[len(prefix):])
				break
			}
		}
	}
}
