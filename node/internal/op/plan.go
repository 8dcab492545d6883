package op

import (
	"slices"

	"folkmoot/node/internal/op/reply"
)

// Planned declares a write whose slow part, such as parsing a file, holds up no other writer.
//
// plan runs first, as a read by the same caller on the caller's goroutine. apply then runs in the leader's
// loop, on a state that may have changed since, so it must check whatever it relies on. Inside a
// transaction or a script, the two run one after the other.
func Planned[In, Plan, Out any](spec Spec, plan func(*Tx, In) (Plan, error), apply func(*Tx, In, Plan) (Out, error)) *Row {
	return withPlanning(Write(spec, func(tx *Tx, in In) (out Out, err error) {
		made, err := planOf(tx, func() (any, error) { return plan(tx, in) })
		if err != nil {
			return out, err
		}
		return apply(tx, in, made.(Plan))
	}))
}

// PlannedAhead is Planned for a write that comes in numbers. Those of a pipeline travel together, and are all planned
// before any is applied. So a plan cannot see the pipeline's writes, and is given the row's plan before it instead, or zero.
func PlannedAhead[In, Plan, Out any](spec Spec, plan func(*Tx, In, Plan) Plan, apply func(*Tx, In, Plan) (Out, error)) *Row {
	row := Planned(spec, func(tx *Tx, in In) (Plan, error) {
		previous, _ := tx.Call.plan.previousValue().(Plan)
		return plan(tx, in, previous), nil
	}, apply)
	row.plansAhead = true
	return row
}

// madePlan is the outcome of a call's plan.
type madePlan struct {
	made   bool
	value  any
	err    error
	labels []Label // that the plan inherited, for the write's audit records

	previous *madePlan // of the same row, among the calls that travel together
}

// previousValue passes over the calls that failed before their plan.
func (p *madePlan) previousValue() any {
	for p != nil {
		if p = p.previous; p != nil && p.made {
			return p.value
		}
	}
	return nil
}

var errOnlyPlanned = Unavailable("the call was planned, and not applied")

// planOf returns the call's plan, and makes it if need be. In a read it ends the handler with errOnlyPlanned.
func planOf(tx *Tx, plan func() (any, error)) (any, error) {
	p := tx.Call.plan
	switch {
	case p == nil || !p.made && tx.InBatch():
		return plan()
	case p.made && tx.InBatch():
		tx.Inherit(p.labels...)
		return p.value, p.err
	}
	p.value, p.err = plan()
	p.made, p.labels = true, tx.Inherited()
	return nil, errOnlyPlanned
}

// withPlanning gives a row the read that makes its plan. That read is
// neither native nor a command and names no resource, so only the write is audited.
func withPlanning(row *Row) *Row {
	asRead := &Row{Spec: row.Spec, Native: row.Native}
	row.planning = &Row{Spec: row.Spec, Run: func(tx *Tx) (reply.Reply, error) {
		inner := tx.scope.Begin(tx.Caller, &Call{Row: asRead, Args: tx.Call.Args, plan: tx.Call.plan})
		_, _ = row.Run(inner) // the write meets any error again, and reports it
		return reply.OK, nil
	}}
	return row
}

// Plans reports whether the row was declared with Planned or PlannedAhead.
func (r *Row) Plans() bool { return r.planning != nil }

// PlansAfterWrites reports whether the row's plan must see the writes before it, so that its call cannot travel behind them.
func (r *Row) PlansAfterWrites() bool { return r.Plans() && !r.plansAhead }

// WithPlans returns the calls with their plans, which it has read make. That returns how many of the reads it has run.
func WithPlans(calls []Call, read func([]Call) int) []Call {
	if !slices.ContainsFunc(calls, func(c Call) bool { return c.Row.Plans() }) {
		return calls
	}
	var reads []Call
	last := map[*Row]*madePlan{}
	calls = slices.Clone(calls)
	for i := range calls {
		if c := &calls[i]; c.Row.Plans() {
			c.plan = &madePlan{previous: last[c.Row]}
			last[c.Row], reads = c.plan, append(reads, Call{Row: c.Row.planning, Args: c.Args, plan: c.plan})
		}
	}
	for len(reads) > 0 {
		reads = reads[read(reads):]
	}
	return calls
}
