package op

import "folkmoot/node/internal/op/reply"

// errWouldWrite ends a trial that has passed all of its handler's checks.
var errWouldWrite = Unavailable("the call was only tried")

// Trial returns a read that tells whether the same caller's native call would be accepted now. It runs the call's own
// handler up to its first change, so a door can offer only what will work without repeating any rule.
//
// It fails as the call would, but misses a refusal that follows a change, such as that of a full cluster.
// Like a plan, it shows nothing and is not audited.
func (c Call) Trial() Call {
	tried := &Row{Spec: c.Row.Spec, Native: c.Row.Native, trial: true}
	return Call{Args: c.Args, Row: &Row{Spec: c.Row.Spec, Run: func(tx *Tx) (answer reply.Reply, err error) {
		defer func() {
			if stop := recover(); stop == (Abort{errWouldWrite}) {
				answer = reply.OK
			} else if stop != nil {
				panic(stop)
			}
		}()
		_, err = c.Row.Run(tx.scope.Begin(tx.Caller, &Call{Row: tried, Args: c.Args}))
		return reply.OK, err
	}}}
}
