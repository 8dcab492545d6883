package op

import "folkmoot/node/internal/op/reply"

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

// madePlan is the outcome of a call's plan.
type madePlan struct {
	made   bool
	value  any
	err    error
	labels []Label // that the plan inherited, for the write's audit records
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

// Plans reports whether the row was declared with Planned. Its calls travel alone, so that a plan sees the writes before it.
func (r *Row) Plans() bool { return r.planning != nil }

// WithPlan returns the call with its plan, which it has read make. The call's row must plan.
func (c Call) WithPlan(read func(Call)) Call {
	c.plan = &madePlan{}
	read(Call{Row: c.Row.planning, Args: c.Args, plan: c.plan})
	return c
}
