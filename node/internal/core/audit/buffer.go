package audit

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

const (
	maxBufferedBytes = 32 << 20
	maxDeliveryBytes = 256 << 10
)

// Buffer holds a member's records of reads and refusals until they are
// committed. Past its bound it counts what it drops, and a gap record says so.
type Buffer struct {
	// Filled receives when there is something to take.
	Filled chan struct{}
	// Awaited receives when a caller is waiting for what there is.
	Awaited chan struct{}

	member string // its Raft id
	name   string
	run    string // tells this run's deliveries from those before a restart

	mu          sync.Mutex
	records     []Record
	bytes       int
	dropped     uint64
	droppedEver uint64
	deliveries  uint64
	taken       uint64 // records, since the start
	committed   uint64 // of those
	waiters     []waiter
}

// waiter is a caller whose records are among the first upTo.
type waiter struct {
	upTo      uint64
	committed chan struct{}
}

// NewBuffer makes the buffer of the member with that id and name.
func NewBuffer(memberID, name string) *Buffer {
	return &Buffer{Filled: make(chan struct{}, 1), Awaited: make(chan struct{}, 1), member: memberID, name: name, run: rand.Text()}
}

// Add queues records.
func (b *Buffer) Add(records ...Record) {
	if len(records) == 0 {
		return
	}
	b.mu.Lock()
	for _, r := range records {
		if b.bytes > maxBufferedBytes {
			b.dropped++
			b.droppedEver++
			continue
		}
		b.records, b.bytes = append(b.records, r), b.bytes+r.Size()
	}
	b.mu.Unlock()
	raise(b.Filled)
}

// AddAwaited queues all the records, and returns a channel that closes once
// they are committed. With no room it queues none, and returns nil.
func (b *Buffer) AddAwaited(records []Record) (committed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes > maxBufferedBytes {
		return nil
	}
	for _, r := range records {
		b.records, b.bytes = append(b.records, r), b.bytes+r.Size()
	}
	w := waiter{b.taken + uint64(len(b.records)), make(chan struct{})}
	b.waiters = append(b.waiters, w)
	raise(b.Awaited)
	return w.committed
}

// Committed says that all that has been taken is now in the trail.
func (b *Buffer) Committed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.committed = b.taken
	for ; len(b.waiters) > 0 && b.waiters[0].upTo <= b.taken; b.waiters = b.waiters[1:] {
		close(b.waiters[0].committed)
	}
}

// Backlog returns the size of the records that wait, and how many have ever been dropped.
func (b *Buffer) Backlog() (bytes int, dropped uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes, b.droppedEver
}

// Delivered reports whether every record is in the trail. Backlog cannot tell, since it leaves out a delivery that is under way.
func (b *Buffer) Delivered() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.records) == 0 && b.committed == b.taken
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Note returns a record of the member's own, such as a gap.
func (b *Buffer) Note(at time.Time, what string, count uint64) Record {
	return Record{
		AtMillis: at.UnixMilli(), Actor: op.ServerName, Op: what, Resource: op.Resource("member", b.name),
		Outcome: string(op.KindUnknown), Door: op.DoorServer, Count: count,
	}
}

type delivery struct {
	Member  string
	Receipt receipt
	Records []Record
}

// receipt identifies a delivery. The last from each member is kept.
type receipt struct {
	Run    string `json:"run"`
	Number uint64 `json:"number"`
}

var receipts = table.New[receipt]("audit.receipt")

// Take removes the oldest records and returns the call that commits them. Send
// it until it succeeds, before the next: however often it is sent, it is applied once.
func (b *Buffer) Take(now time.Time) (call op.Call, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, bytes := 0, 0
	for ; n < len(b.records) && bytes < maxDeliveryBytes; n++ {
		bytes += b.records[n].Size()
	}
	records := b.records[:n:n]
	b.taken += uint64(n)
	if b.records, b.bytes = b.records[n:], b.bytes-bytes; len(b.records) == 0 {
		b.records = nil
	}
	if b.dropped > 0 {
		records, b.dropped = append(records, b.Note(now, OpGap, b.dropped)), 0
	}
	if len(records) == 0 {
		return call, false
	}
	b.deliveries++
	d := delivery{Member: b.member, Receipt: receipt{b.run, b.deliveries}, Records: records}
	return op.Call{Row: deliverOp, Args: [][]byte{codec.Encode(d)}}, true
}

var deliverOp = &op.Row{
	Spec: op.Spec{Name: "audit.deliver", Internal: true}, Writes: true,
	Run: func(tx *op.Tx) (reply.Reply, error) {
		var d delivery
		if err := codec.Decode(tx.Call.Args[0], &d); err != nil {
			return nil, err
		}
		if last, _ := receipts.Get(tx, d.Member); last.Run != d.Receipt.Run || last.Number < d.Receipt.Number {
			receipts.Put(tx, d.Member, d.Receipt)
			redactLate(tx, d.Records)
			Append(tx, storeSightings(tx, d.Records))
		}
		return reply.OK, nil
	},
}

// storeSightings returns the records that are not sightings.
func storeSightings(tx *op.Tx, records []Record) []Record {
	return slices.DeleteFunc(records, func(r Record) bool {
		if r.Op == opSighting && r.Actor != "" && r.Actor != op.Erased {
			identity.StoreSeen(tx, r.Actor, r.AtMillis)
		}
		return r.Op == opSighting
	})
}

// ForgetMembers removes the receipts of deliveries, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	for id := range receipts.Keys(tx, table.All) {
		receipts.Delete(tx, id)
	}
}
