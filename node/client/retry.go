package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"folkmoot/node/internal/retry"
)

const (
	// Where the context has no deadline, these two count from the end of the wait.
	retryFor      = 15 * time.Second
	answerTimeout = 2 * time.Minute

	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// maxDoubt keeps a repeated write well inside the hour for which its id is remembered.
	maxDoubt = 30 * time.Minute
)

// insist goes round the members until one decides the request, or it is unsafe or too late to go on.
func (c *Client) insist(ctx context.Context, r *request) ([]byte, *Error) {
	retryUntil, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.wait+answerTimeout, fmt.Errorf("it was silent for %v", r.wait+answerTimeout))
		defer cancel()
		retryUntil = r.began.Add(r.wait + retryFor)
	}
	var past history
	members, first := int64(len(c.config.URLs)), c.current.Load()
	for tried, body := int64(0), r.body; ; body = r.bodyForRetry() {
		member := (first + tried) % members
		result, ended, failure := c.attempt(ctx, c.config.URLs[member], r, body)
		if ended == decided {
			c.current.Store(member)
			return result, past.judge(failure)
		}
		if !errors.Is(ctx.Err(), context.Canceled) {
			c.current.CompareAndSwap(member, (member+1)%members)
		}
		past.add(r, failure, ended)
		if ended == hopeless || ctx.Err() != nil || !past.allowsRetry(r) {
			return nil, past.verdict(ctx, r)
		}
		if tried++; tried%members != 0 {
			continue
		}
		pause := retry.Backoff(int(tried/members), firstPause, longestPause)
		if !c.reached.Load() || time.Now().After(retryUntil) || !retry.Sleep(ctx, pause) || !past.allowsRetry(r) {
			return nil, past.verdict(ctx, r)
		}
	}
}

// history is what the failed attempts of one call have shown.
type history struct {
	telling *Error // the failure to report
	// doubt is the first failure after which a write may have been applied.
	doubt      *Error
	doubtSince time.Time
}

func (h *history) add(r *request, failure *Error, ended ending) {
	if ended != unsent || h.telling == nil {
		h.telling = failure
	}
	if ended == lost && !r.reads && h.doubt == nil {
		h.doubt, h.doubtSince = failure, time.Now().Round(0) // the wall clock runs on while a laptop sleeps
	}
}

func (h *history) allowsRetry(r *request) bool {
	return h.doubt == nil || r.repeatable() && time.Since(h.doubtSince) < maxDoubt
}

// judge passes on a member's decision. Rights are checked before the id is
// looked up, so their refusal says nothing of an earlier attempt.
func (h *history) judge(refusal *Error) *Error {
	if refusal != nil && h.doubt != nil && (refusal.Kind == unauthenticated || refusal.Kind == denied) {
		return newError(unknown, nil, "the call may have been applied: its answer was lost, and the retry was refused (%s)", refusal.Message)
	}
	return refusal
}

// verdict is the error of a call that no member decided. Once a write is in doubt, it stays so.
func (h *history) verdict(ctx context.Context, r *request) *Error {
	if h.doubt == nil {
		return newError(unavailable, cmp.Or(ctx.Err(), h.telling.cause), "%s", h.telling.Message)
	}
	message := h.doubt.Message
	if h.doubt.cause != nil { // a member's own message says this already
		message += ", so the call may have been applied; check before you retry"
	}
	if r.id != "" {
		message += fmt.Sprintf(" (its request_id is %s)", r.id)
	}
	return newError(unknown, cmp.Or(ctx.Err(), h.doubt.cause), "%s", message)
}
