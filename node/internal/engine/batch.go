package engine

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/replicate/pulse"
	"folkmoot/ttlstore"
)

const (
	maxBatchBytes   = 512 << 10
	maxBatchCalls   = 16384
	maxBatchExpired = 1000
	// maxBatchTime lets others in between the calls of a slow pipeline.
	maxBatchTime = 250 * time.Millisecond
)

// batch is the writes that will share one entry, each run on what those before it did.
type batch struct {
	*run
	leader   *leader
	answered []*job        // once the batch is committed
	opened   time.Duration // by the stopwatch
	calls    int
	noticed  int  // events whose waiters have been woken
	forced   bool // commit even with no effects

	replyBytes int
	overrun    int // bytes that timers wrote beyond their half of the batch
}

func (l *leader) begin() (*batch, error) {
	e := l.engine
	now := e.clock.now()
	tx, err := e.store.Begin(now)
	if err != nil {
		return nil, err
	}
	at := stampAt(tx.View, now)
	at.Offset = e.clock.offset(at.Time, at.Offset)
	b := &batch{run: e.newRun(tx.View, tx, at), leader: l}
	b.freeDisk = e.disk.Free()
	return b, nil
}

func (b *batch) full() bool {
	return b.effectBytes()-b.overrun+b.recordBytes >= maxBatchBytes || b.calls >= maxBatchCalls || b.replyBytes >= maxBatchReplyBytes ||
		b.lap-b.opened > maxBatchTime
}

// expire removes a bounded number of expired records and fires their timers, and sees to records that are due.
// It leaves half the batch to callers, so that a mass expiry stalls nobody.
func (b *batch) expire() {
	// One step of long work may be larger, or slower, than a whole batch.
	// If that counted, no caller would have a turn until the work ended.
	defer func() {
		b.lap = stopwatch()
		b.overrun, b.opened = max(0, b.effectBytes()-maxBatchBytes/2), b.lap
	}()
	seen := 0
	for r := range b.View.Expiring(0) {
		if seen++; r.Deadline() > int64(b.Now) || seen > maxBatchExpired || b.effectBytes() > maxBatchBytes/2 {
			return
		}
		// An earlier timer may have changed the record since the loop began.
		if current, lapsed := b.View.Lapsed(r.Name); lapsed {
			b.Writer.Delete(r.Name)
			b.fire(table.AfterExpiry(current))
		} else if due := r.Due(); due != 0 && due <= int64(b.Now) && b.isAsItWas(r) {
			if !b.fire(func(tx *op.Tx) { table.AtDeadline(tx, r) }) {
				b.fire(func(tx *op.Tx) { table.PostponeDeadline(tx, r) })
			}
			if b.isAsItWas(r) {
				b.Writer.ClearDue(r.Name)
			}
		}
	}
}

// isAsItWas reports whether a record that was due has not been written since.
func (b *batch) isAsItWas(r ttlstore.Record) bool {
	current, found := b.View.Get(r.Name)
	return found && r.Header != nil && current.Header == r.Header
}

func (b *batch) fire(timer func(*op.Tx)) (succeeded bool) {
	if timer == nil {
		return true
	}
	err := b.asServer(timer)
	if err != nil {
		b.engine.log.Error("a timer failed and had no effect", "error", err)
	}
	return err == nil
}

func (b *batch) untilDue() time.Duration {
	if len(b.leader.waiters.woken) > 0 {
		return 0
	}
	for r := range b.View.Expiring(0) {
		if r.Deadline() <= int64(b.Now) {
			return 0
		}
		if millis := r.Deadline() - int64(b.Now); millis < tickAtLeastEvery.Milliseconds() {
			return max(time.Duration(millis)*time.Millisecond, tickAtMostEvery)
		}
		break
	}
	return pulse.Next(tickAtLeastEvery)
}

// serve runs as much of a job as fits.
func (b *batch) serve(j *job) {
	l := b.leader
	switch {
	case j.task != nil:
		j.task(b)
		return
	case len(j.calls) == 0:
		b.forced = true
		b.answered = append(b.answered, j)
		b.withdraw(j.Withdraw)
		return
	case l.withdrawn.has(j.Ticket) || j.waits() && j.ctx.Err() != nil:
		j.answer(replicate.ErrNotApplied)
		return
	}

	j.results = make([]op.Result, 0, len(j.calls))
	for i, bytes, prefetched := 0, 0, 0; i < len(j.calls) && (i == 0 || bytes < maxResultBytes && !b.full()); i++ {
		if i == prefetched {
			prefetched += b.prefetch(j.calls[i:])
		}
		b.calls++
		var before mark
		mayWait := j.calls[i].MayWait() || j.calls[i].Row.Native != nil // any may have to wait for a search index
		if i > 0 && mayWait {
			before = b.mark()
		}
		result, wait := b.call(j.Who, &j.calls[i], mayWait)
		if wait != nil && i > 0 {
			b.undo(before)
			b.records, b.recordBytes = b.records[:before.records], b.callStart.recordBytes
			break
		}
		if wait != nil {
			b.park(j, wait)
			b.wake() // it may have started the work that it waits for
			return
		}
		j.results, bytes = append(j.results, result), bytes+len(result.Body)
		b.wake()
	}
	b.answered = append(b.answered, j)
}

// wake serves the waiters that the events so far are for, ahead of any later call.
func (b *batch) wake() {
	ws := &b.leader.waiters
	for {
		for ; b.noticed < len(b.Events); b.noticed++ {
			ws.notice(b.Events[b.noticed])
		}
		if len(ws.woken) == 0 || b.full() {
			return
		}
		switch j := ws.next(); {
		case j != nil && b.resume(j, true):
		case j != nil && j.place.passOn && ws.woken[0].job == nil:
			ws.woken[0].after = j
		default:
			ws.woken = ws.woken[1:]
		}
	}
}

// resume runs a waiter again, and reports whether it has left the queue.
func (b *batch) resume(j *job, mayWait bool) (left bool) {
	ws := &b.leader.waiters
	if j.place == nil || j.ctx.Err() != nil {
		b.abandon(j)
		return true
	}
	b.calls++
	call := j.calls[0] // the job's own may be sent to another leader
	call.Resumed = true
	result, wait := b.call(j.Who, &call, mayWait)
	if wait != nil {
		j.place.passOn = wait.PassOn
		b.keepWaiting(j, wait)
		return false
	}
	b.leave(j)
	ws.remove(j)
	j.results, b.answered = []op.Result{result}, append(b.answered, j)
	return true
}
