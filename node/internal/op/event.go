package op

import (
	"context"
	"folkmoot/ttlstore"
	"time"
)

// Event rides in the log with the write that caused it, and wakes those who
// wait for its topic on every member. It is not stored.
type Event struct {
	_     struct{} `cbor:",toarray"`
	Topic string
	Data  []byte
	ToAll bool // see EmitToAll
}

// Emit adds an event to the call's effects.
func (tx *Tx) Emit(topic string, data []byte) {
	tx.Writer()
	tx.scope.Events = append(tx.scope.Events, Event{Topic: topic, Data: data})
	tx.scope.EventBytes += len(topic) + len(data)
}

// EmitToAll is Emit for waiting writes that are not alike: each gets a turn,
// even after one before it has waited again. Waiting reads lose their Place.
func (tx *Tx) EmitToAll(topic string) {
	tx.Writer()
	tx.scope.Events = append(tx.scope.Events, Event{Topic: topic, ToAll: true})
	tx.scope.EventBytes += len(topic)
}

// Wait asks for a call to be run again when there may be something for it.
//
// Reads all wake together. Writes queue for each topic, first come first
// served, and the turn ends at the first that waits again: so choose topics
// such that what does not serve one waiter would not serve the next. A call that waits
// again may name other topics, and keeps its order of arrival in their queues.
type Wait struct {
	Topics []string
	// For is counted from the first run. Once it has passed, the result of the last run stands.
	For time.Duration
	// Args, if set, replace the call's for later runs, to pin a position such as "from now on".
	Args [][]byte
	// Place, if set, is how far a read has looked. Its next run has it as Call.Place, unless
	// EmitToAll has said since that what it passed over may now suit it, as after a new grant.
	Place uint64
	// PassOn says that there is something which this write may not take, so the turn goes on to the next waiter.
	PassOn bool
	// Join and Leave, if set, let a write keep a record for as long as it waits, although its refusals are undone. The server runs
	// Join after each run that waits, and the next run has what it returned as Call.Place. It runs Leave once the call is
	// answered or its client has gone. If the call is to be sent again instead, it does not: see Feature.Dismissed.
	Join  func(tx *Tx) (place uint64)
	Leave func(tx *Tx, place uint64)
	// Every, if set, also runs a read again at that pace, for what no event announces.
	Every time.Duration
	// Errand, if set, is all that the read waits for. See Tx.Fetch.
	Errand Errand
}

// Forever is a wait with no limit.
const Forever = time.Duration(1<<63 - 1)

// Wait is called by a handler that found nothing, before it returns its empty
// result, a conflict or unavailable. A wait for no time does nothing.
func (tx *Tx) Wait(w Wait) {
	if w.For > 0 {
		tx.Trace.Wait = &w
	}
}

// Effects are what one entry of the log did.
type Effects struct {
	Touched []ttlstore.Touch // see table.Table.Changed
	Bytes   int              // that those changes take in the log
	Events  []Event
	// Wake lets an Observer run again the reads that wait for a topic on this member.
	Wake func(topic string)
}

// Observer keeps something in a member's memory in step with the store, such as
// a search index. Its methods run one at a time, with a read-only Tx, and hold
// up the member's log while they do. Handlers reach it through a PerMember, concurrently.
type Observer interface {
	// Rebuild runs before the member is ready, and after it installs a snapshot.
	Rebuild(tx *Tx)
	// Applied runs after each entry, before any caller hears of it.
	Applied(tx *Tx, effects Effects)
}

// Informant is an Observer whose clients take its silence to mean that nothing has changed.
type Informant interface {
	// LostTouch says that the member cannot reach a majority, so there may be changes that it does not hear of.
	LostTouch()
}

// Worker is an Observer with work that the log need not wait for.
type Worker interface {
	// Work runs on a goroutine of its own, from the member's start until ctx ends.
	Work(ctx context.Context, host Host)
}

// Host is what a member does for a Worker.
type Host interface {
	// Inspect runs a short read of the server's own on the state that has been applied.
	Inspect(look func(*Tx)) error
	// Wake runs again the calls that wait for a topic on this member, writes included.
	Wake(topic string)
}
