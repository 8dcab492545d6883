package engine

import (
	"context"
	"slices"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
)

var (
	errUnrecorded = op.Unavailable("the read could not be recorded in the audit trail, as the hipaa profile demands; try again, or use another member")
	errUnguarded  = op.Unavailable("this member lacks a safeguard of the cluster's hipaa profile, and is stopping; use another member")
)

// record queues a reading's audit records. Under the hipaa profile it gives out the results only once those are committed.
func (e *Engine) record(ctx context.Context, calls []op.Call, seen reading) ([]op.Result, *op.Wait) {
	if !e.commitNotes(ctx, seen.notes) {
		return failAll(calls[:len(seen.results)], errReadUnnoted), nil
	}
	if !seen.hipaa || len(seen.records) == 0 || !slices.ContainsFunc(calls[:len(seen.results)], showsData) {
		e.recorder.Add(seen.records...)
		return seen.results, seen.wait
	}
	if committed := e.recorder.AddAwaited(seen.records); committed != nil {
		select {
		case <-committed:
			return seen.results, seen.wait
		case <-time.After(patience):
		case <-ctx.Done():
		case <-e.closing:
		}
	}
	return failAll(calls[:len(seen.results)], errUnrecorded), nil
}

// showsData is false for what must answer without a majority, so that an operator can see what is wrong.
func showsData(call op.Call) bool {
	return !call.Row.Unconfirmed && (!call.Stale || call.Row.Name != "whoami")
}

// AppliedPolicy returns the policy as this member last heard it, which may be out of date. During a migration it is zero.
func (e *Engine) AppliedPolicy() (policy identity.Policy, err error) {
	if e.migrated.Load() {
		err = e.inspect(func(tx *op.Tx) { policy, _ = identity.CurrentPolicy(tx) })
	}
	return policy, err
}

// AwaitHipaa returns nil once a majority has confirmed that the cluster's profile is hipaa.
func (e *Engine) AwaitHipaa(ctx context.Context) error {
	w := &wakeup{woken: make(chan struct{}, 1)}
	e.readers.listen(w, []string{identity.RightsTopic(identity.Default)})
	defer e.readers.listen(w, nil)
	for {
		if policy, _, err := e.Policy(ctx); err != nil || policy.Hipaa() {
			return err
		}
		select {
		case <-w.woken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
