package engine

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/tiers"
	"folkmoot/ttlstore"
)

// maxNestedTime bounds how long a transaction of slow commands holds up every other writer.
const maxNestedTime = 5 * time.Second

// run identifies, authorizes, runs and audits the calls of one read, or of one batch.
type run struct {
	op.Scope
	engine      *Engine
	policy      identity.Policy
	records     []record
	quota       quotaCheck
	freeDisk    quota.Free // measured when the batch began
	spare       []byte     // the unused part of the buffer that the door lent for results
	recordBytes int        // the size of records
	shown       []op.Label // by the caller's own call and those nested in it; see gatherShown
	notes       []op.Call  // that must be committed before a read's results are given out
	// callStart is when the caller's own call began, by the stopwatch, and the run's sizes then.
	callStart struct {
		at                       time.Duration
		effectBytes, recordBytes int
	}
	// lap is a recent reading of the stopwatch. One call's end serves as the next one's start.
	lap time.Duration
}

// runs are reused, because a read of one key would otherwise allocate little else.
var runs = sync.Pool{New: func() any {
	r := new(run)
	r.Invoke = r.nested
	return r
}}

func (e *Engine) newRun(view *ttlstore.View, writer *ttlstore.Tx, at ttlstore.Stamp) *run {
	r := runs.Get().(*run)
	r.engine, r.Member, r.Requests, r.lap = e, e.member, requestTable{}, stopwatch()
	r.View, r.Writer, r.Now, r.Offset = view, writer, op.Instant(at.Time), at.Offset
	return r
}

// recycle lets another run reuse r's memory. Calling it is optional.
func (r *run) recycle() {
	invoke := r.Invoke
	*r = run{}
	r.Invoke = invoke
	runs.Put(r)
}

// prefetch returns how many of the calls may run before it is worth calling again.
func (r *run) prefetch(calls []op.Call) (covered int) {
	if prefetch := r.Member.Catalog.Prefetch; prefetch != nil && (len(calls) > 1 || len(calls[0].Args) > 3) {
		return prefetch(r.BeginOutermost(&calls[0]), calls)
	}
	return len(calls)
}

// call runs a call that came from a door. If the handler asks to wait and mayWait is set, it returns the Wait and no result.
func (r *run) call(who op.Principal, call *op.Call, mayWait bool) (op.Result, *op.Wait) {
	tx := r.BeginOutermost(call)
	r.shown = nil
	r.callStart.at, r.callStart.effectBytes, r.callStart.recordBytes = r.lap, r.effectBytes(), r.recordBytes
	defer r.reportTime(tx)
	if who.Signature != 0 && r.Writer != nil {
		defer r.Sign(who.Signature, len(r.Writer.Touched()))
	}
	answer, err := r.attempt(tx, func() (reply.Reply, error) {
		var err error
		r.policy, _ = identity.CurrentPolicy(tx)
		if who.Unguarded && r.policy.Hipaa() {
			tx.Caller.Name, tx.Caller.Door, tx.Caller.Anonymous = who.Name, who.Door, who.Name == ""
			return nil, errUnguarded
		}
		if r.quota = (quotaCheck{}); call.Row.Writes {
			r.quota.refusal = quota.Refusal(tx.StoredBytes(), r.policy.Quota, r.freeDisk)
		}
		// A row that needs no tier, such as AUTH, is open to a caller who has none.
		if tx.Caller, err = identity.Resolve(tx, who, r.policy); err != nil && call.Row.Tier > tiers.None {
			return nil, err
		}
		return r.authorizeAndRun(tx, mayWait)
	})
	if wait := tx.Trace.Wait; wait != nil && wait.Errand != nil {
		return op.Result{}, wait
	}
	// A call may wait after a conflict too, or for what is unavailable, since a later change can end that.
	if mayWait && tx.Trace.Wait != nil && (err == nil || err.Kind == op.KindConflict || err.Kind == op.KindUnavailable) {
		tx.Trace.Wait.Topics = append(slices.Clip(tx.Trace.Wait.Topics), identity.RightsTopics(tx.Caller.Name)...)
		return op.Result{}, tx.Trace.Wait
	}
	if err != nil {
		r.gatherShown(tx, err)
	}
	if err = cmp.Or(r.noteShown(tx), err); err != nil {
		_ = r.audit(tx, nil, err) // a failure's own few records always fit
		return op.Result{Err: err}, nil
	}
	if call.Row.Finish != nil {
		return op.Result{Body: answer.AppendTo(nil, reply.Plain)}, nil
	}
	body := answer.AppendTo(r.spare, call.Format)
	if len(body) <= cap(r.spare) {
		r.spare = r.spare[len(body):len(body)]
	}
	return op.Result{Body: slices.Clip(body), Undeclared: r.Undeclared}, nil
}

// nested runs a call that a handler makes for its caller.
func (r *run) nested(parent *op.Tx, call *op.Call) (reply.Reply, error) {
	tx := r.Begin(parent.Caller, call)
	defer r.End(tx)
	tx.Nested = true
	answer, err := r.attempt(tx, func() (reply.Reply, error) {
		if call.Row.Finish != nil || call.Row.Writes && !parent.Call.Row.Writes {
			return nil, op.Invalid("%s cannot run inside %s; send it by itself", call.Row.Name, parent.Call.Row.Name)
		}
		if stopwatch()-r.callStart.at > maxNestedTime {
			return nil, op.PastCap("%s has run for more than %v; do it in smaller steps", parent.Call.Row.Name, maxNestedTime)
		}
		return r.authorizeAndRun(tx, false)
	})
	if err != nil {
		r.gatherShown(tx, err)
		return nil, cmp.Or(r.audit(tx, nil, err), error(err))
	}
	return answer, nil
}

// authorizeAndRun also records a call that has succeeded.
func (r *run) authorizeAndRun(tx *op.Tx, mayWait bool) (reply.Reply, error) {
	row := tx.Call.Row
	if row.Internal && tx.Caller.Door != op.DoorServer {
		return nil, op.Denied("only the server runs %s", row.Name)
	}
	if err := tx.Caller.May(row); err != nil {
		return nil, err
	}
	stored := tx.StoredBytes()
	answer, err := row.Run(tx)
	if err == nil {
		err = r.checkEffects(tx)
	}
	if err == nil && r.quota.refusal != nil {
		err = r.quota.check(tx, stored)
	}
	if err != nil || mayWait && tx.Trace.Wait != nil {
		return answer, err
	}
	r.gatherShown(tx, nil)
	return answer, r.audit(tx, answer, nil)
}

func (r *run) checkEffects(tx *op.Tx) error {
	if limit := r.Member.Limits.EffectBytes(); r.effectBytes()-r.callStart.effectBytes > limit {
		return op.PastCap("%s would write more than %d MiB at once; do it in smaller steps", tx.Call.Row.Name, limit>>20)
	}
	return nil
}

var (
	serverRead  = op.Call{Row: &op.Row{Spec: op.Spec{Name: "the server"}}}
	serverWrite = op.Call{Row: &op.Row{Spec: serverRead.Row.Spec, Writes: true}}
)

// asServer runs the server's own code, such as a timer, in a transaction like a handler's.
func (r *run) asServer(work func(*op.Tx)) error {
	call := &serverRead
	if r.Writer != nil {
		call = &serverWrite
	}
	tx := r.Begin(op.ServerCaller, call)
	r.callStart.at = stopwatch()
	if _, err := r.attempt(tx, func() (reply.Reply, error) { work(tx); return nil, nil }); err != nil {
		return err
	}
	return nil
}

// attempt runs work, and undoes all that it did if it fails or panics.
func (r *run) attempt(tx *op.Tx, work func() (reply.Reply, error)) (answer reply.Reply, failure *op.Error) {
	before := r.mark()
	defer func() {
		if cause := recover(); cause != nil {
			failure = r.recovered(tx, cause)
		}
		if failure == nil || r.Writer == nil {
			return
		}
		r.undo(before)
		for i := before.records; i < len(r.records); i++ {
			r.records[i].undo(failure.Kind)
		}
	}()
	answer, err := work()
	return answer, op.AsError(cmp.Or(r.Damage, err))
}

// mark is how much a run had done at some point.
type mark struct {
	savepoint                   ttlstore.Savepoint
	events, eventBytes, records int
}

func (r *run) mark() mark {
	m := mark{events: len(r.Events), eventBytes: r.EventBytes, records: len(r.records)}
	if r.Writer != nil {
		m.savepoint = r.Writer.Savepoint()
	}
	return m
}

// undo takes back a batch's changes and events since a mark. It leaves the audit records.
func (r *run) undo(m mark) {
	r.Rollback(m.savepoint)
	r.Events, r.EventBytes = r.Events[:m.events], m.eventBytes
}

func (r *run) recovered(tx *op.Tx, cause any) *op.Error {
	if abort, ok := cause.(op.Abort); ok {
		if errors.Is(abort.Err, ttlstore.ErrDamaged) {
			r.Damage = abort.Err
		}
		return op.AsError(abort.Err)
	}
	// The cause itself could quote a value, so only its type is logged.
	r.engine.log.Error("a handler panicked", "op", tx.Call.Row.Name, "cause", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
	return op.Unavailable("%s met a fault in the server and had no effect; the server's log has the details", tx.Call.Row.Name)
}

func (r *run) effectBytes() int {
	if r.Writer == nil {
		return 0
	}
	return len(r.Writer.Changes()) + r.EventBytes
}

// record is an audit record that has yet to pass the rate limit on anonymous callers' records.
type record struct {
	audit.Record
	anonymous bool
	stored    bool // a write that took effect
	poll      bool // see op.Tx.IsPoll
}

func (r *record) undo(because op.Kind) {
	if r.stored {
		r.Outcome, r.stored = string(because), false
	}
}
