package op

import (
	"errors"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op/reply"
	"folkmoot/ttlstore"
)

// Instant is cluster time, in milliseconds since 1970. It never goes back.
type Instant int64

// Never is the expiry of what is kept for good.
const Never Instant = 0

// Add returns the instant d later.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d.Milliseconds()) }

// Scope is the state that the calls of one read or one batch share. Only the engine uses it.
type Scope struct {
	Member *Member
	View   *ttlstore.View
	Writer *ttlstore.Tx // nil in a read
	Now    Instant
	Offset int64 // of Now from the wall clock, in milliseconds
	Events []Event
	// EventBytes is the size of the topics and data in Events.
	EventBytes int
	// Addressees are the members that must get Events. See Tx.Address.
	Addressees []string
	// Invoke runs a call through the whole path, inside the parent's transaction.
	Invoke func(parent *Tx, call *Call) (reply.Reply, error)
	// Requests remembers the writes that had a request_id.
	Requests Requests
	// Damage is set once the store has refused a record, even if a script caught the error.
	Damage error
	// Undeclared is set once a read-only script of the outermost call has used a key that it did not declare.
	Undeclared bool

	signed        bool // see Sign
	outermost     Tx
	ended         *Tx // see End
	settings      *settings
	batchSettings [maxSettings]batchSetting
}

// Wall converts an instant to the time that people's clocks show.
func (s *Scope) Wall(t Instant) time.Time { return time.UnixMilli(int64(t) - s.Offset).UTC() }

// Begin starts one call.
func (s *Scope) Begin(caller Caller, call *Call) *Tx {
	tx := s.ended
	if s.ended = nil; tx == nil {
		tx = new(Tx)
	}
	*tx = Tx{Caller: caller, Call: call, scope: s}
	return tx
}

// End lets the next Begin reuse a Tx whose handler has returned. Calling it is optional.
func (s *Scope) End(tx *Tx) { s.ended = tx }

// BeginOutermost is Begin for a call that no other contains. It reuses the Tx of the last such call.
func (s *Scope) BeginOutermost(call *Call) *Tx {
	s.outermost, s.Undeclared = Tx{Call: call, scope: s}, false
	return &s.outermost
}

// Tx is a handler's whole world, until it returns.
type Tx struct {
	Caller Caller
	Call   *Call
	Trace  Trace
	Nested bool // in MULTI or a script, where nothing waits

	scope     *Scope
	readBytes int

	labels      []Label // that the call has inherited
	scanned     []Label // the subjects of the records that scans have yielded, which Collect may take back
	lastScanned int     // where those of the last such record start
}

// Trace is what a call leaves for the engine.
type Trace struct {
	Op        string // for the audit trail, if not the row's name
	Resources []string
	Detail    string // see Tx.Explain
	Wait      *Wait
	// Sources are the subjects of the keys that a Redis command has opened to read.
	Sources []Subject
	// Shown are the labels that Tx.Show was given.
	Shown []Label

	routine, emptyResult bool // see Tx.IsPoll
}

// Abort is the panic with which a Tx ends its handler, so that handlers need no
// code for a damaged store or a passed limit. The engine recovers it.
type Abort struct{ Err error }

// Member returns the member that the handler is running on.
func (tx *Tx) Member() *Member { return tx.scope.Member }

// Now returns cluster time. It stands still during a call.
func (tx *Tx) Now() Instant { return tx.scope.Now }

// Time returns Now as a wall time.
func (tx *Tx) Time() time.Time { return tx.scope.Wall(tx.Now()) }

// Wall converts an instant to a wall time.
func (tx *Tx) Wall(t Instant) time.Time { return tx.scope.Wall(t) }

// WallOrZero is Wall, but gives the zero time for Never.
func (tx *Tx) WallOrZero(t Instant) time.Time {
	if t == Never {
		return time.Time{}
	}
	return tx.Wall(t)
}

// Instant reverses WallOrZero.
func (tx *Tx) Instant(wall time.Time) Instant {
	if wall.IsZero() {
		return Never
	}
	return Instant(wall.UnixMilli() + tx.scope.Offset)
}

// Offset returns how many milliseconds cluster time is ahead of wall time.
func (tx *Tx) Offset() int64 { return tx.scope.Offset }

// InBatch reports whether the call runs among the leader's writes, all of which wait for it.
func (tx *Tx) InBatch() bool { return tx.scope.Writer != nil }

// Seq returns the sequence number of the committed state that the call rests on.
func (tx *Tx) Seq() uint64 { return tx.scope.View.Stamp().Seq }

// StoredBytes returns what all the records take, which is what a quota bounds.
func (tx *Tx) StoredBytes() int64 { return tx.scope.View.Bytes() }

// Pending returns what has been done since that state, by this call and those before it in its batch.
func (tx *Tx) Pending() Effects {
	if tx.scope.Writer == nil {
		return Effects{}
	}
	return Effects{Touched: tx.scope.Writer.Touched(), Bytes: len(tx.scope.Writer.Changes()), Events: tx.scope.Events}
}

// About names the resource that the call touches, in place of the row's guess.
func (tx *Tx) About(kind, name string) { tx.Trace.Resources = []string{Resource(kind, name)} }

// Touch adds to the resources that the call touches. A Redis command that has any is audited.
func (tx *Tx) Touch(kind, name string) {
	resource := Resource(kind, name)
	if n := len(tx.Trace.Resources); n == 0 || tx.Trace.Resources[n-1] != resource {
		tx.Trace.Resources = append(tx.Trace.Resources, resource)
	}
}

// Explain says, in the call's audit record, what it changed and why. Either may be empty.
// An erasure can drop the text only if the call also has the label of whom it names.
func (tx *Tx) Explain(reason string, changes ...string) {
	if reason != "" {
		changes = append(changes, "reason: "+reason)
	}
	tx.Trace.Detail = strings.Join(changes, "; ")
}

// Inherit gives labels to what is derived from this call, such as its audit record.
func (tx *Tx) Inherit(labels ...Label) { tx.labels = append(tx.labels, labels...) }

// Show notes that the result tells of something with these labels, if only its name, though the call does not inherit them.
// An agent's conversation takes the subjects of both kinds.
func (tx *Tx) Show(labels ...Label) { tx.Trace.Shown = append(tx.Trace.Shown, labels...) }

// Inherited returns the labels that the call has inherited, each once.
func (tx *Tx) Inherited() []Label {
	return selectInPlace(slices.Concat(tx.labels, tx.scanned))
}

// Scanned notes that a scan is about to yield a record with these labels. The call
// inherits the subjects among them, unless Collect leaves the record out of its page.
func (tx *Tx) Scanned(labels []Label) {
	tx.lastScanned = len(tx.scanned)
	for _, l := range labels {
		if l.IsSubject() {
			tx.scanned = append(tx.scanned, l)
		}
	}
}

// NoteUndeclared sets Scope.Undeclared.
func (tx *Tx) NoteUndeclared() { tx.scope.Undeclared = true }

// AsServer returns a Tx on the same state that passes guards, holds and erasures, and whose labels the call does not inherit.
func (tx *Tx) AsServer() *Tx { return tx.scope.Begin(ServerCaller, tx.Call) }

// As returns a Tx on the same state with another caller's rights, to learn what they could read. The call inherits none of its labels.
func (tx *Tx) As(other Caller) *Tx { return tx.scope.Begin(other, tx.Call) }

// Record is what the store knows of a name without reading its value.
type Record = ttlstore.Record

// View returns the state that the call reads. Only the record layer and migrations use it.
func (tx *Tx) View() *ttlstore.View { return tx.scope.View }

// MovedBytes returns how much the call has read, and its batch has written.
func (tx *Tx) MovedBytes() int { return tx.readBytes + tx.Pending().Bytes }

// Invoke runs another call as the same caller, authorized and audited like any
// other. It never waits. If it fails, its own changes are undone.
func (tx *Tx) Invoke(call *Call) (reply.Reply, error) { return tx.scope.Invoke(tx, call) }

// Rehearse runs work in a write, and then undoes its changes and events.
func (tx *Tx) Rehearse(work func()) {
	s := tx.scope
	savepoint, events, eventBytes := tx.Writer().Savepoint(), len(s.Events), s.EventBytes
	work()
	s.Writer.Rollback(savepoint)
	s.Events, s.EventBytes = s.Events[:events], eventBytes
}

// Value returns the bytes of a record. The handler must not modify them.
func (tx *Tx) Value(r Record) []byte {
	tx.CountRead(r.Size)
	value, err := tx.scope.View.Value(r)
	tx.Check(err)
	return value
}

// ValueOnce is Value for bytes that are unlikely to be read again soon. Not caching them is faster, and evicts nothing.
func (tx *Tx) ValueOnce(r Record) []byte {
	tx.CountRead(r.Size)
	value, err := tx.scope.View.ValueOnce(r)
	tx.Check(err)
	return value
}

// CountRead counts bytes toward the limit on what a Redis command reads, and ends one that passes it. Value calls it.
func (tx *Tx) CountRead(bytes int) {
	tx.readBytes += bytes
	if limit := tx.Member().Limits.ReplyBytes(); tx.readBytes > limit && tx.Call.Row.Syntax != nil {
		panic(Abort{PastCap("the command reads more than %d MiB; ask for less at a time", limit>>20)})
	}
}

// Block returns the journal's first block whose number is at least from, or nil.
func (tx *Tx) Block(from uint64) []byte {
	_, data, err := tx.scope.View.Block(from)
	tx.Check(err)
	return data
}

// PutBlock writes a block of the journal, which holds the audit trail outside the index.
func (tx *Tx) PutBlock(number uint64, data []byte) { tx.Writer().PutBlock(number, data) }

// Check ends the call if err is not nil.
func (tx *Tx) Check(err error) {
	if errors.Is(err, ttlstore.ErrDamaged) {
		tx.scope.Damage = err
	}
	if err != nil {
		panic(Abort{err})
	}
}

// Writer returns what takes the call's changes. Only the record layer and migrations use it.
func (tx *Tx) Writer() *ttlstore.Tx {
	if !tx.Call.Row.Writes {
		if tx.Call.Row.trial {
			panic(Abort{errWouldWrite})
		}
		panic(tx.Call.Row.Name + " is declared as a read, but writes")
	}
	return tx.scope.Writer
}
