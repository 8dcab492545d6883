package resp

import (
	"context"
	"errors"
	"slices"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// maxKillWords is enough to give each filter twice.
const maxKillWords = 28

func (c *conn) clientKill(args [][]byte) (reply.Reply, error) {
	byAddress := len(args) == 1
	if byAddress {
		args = [][]byte{[]byte("addr"), args[0], []byte("skipme"), []byte("no")}
	}
	filters, err := c.killFilters(args)
	if err != nil {
		return nil, err
	}
	targets := c.server.clients.matching(filters...)
	if err := c.mayInterrupt(targets); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(targets), func(target *conn) bool { return target == c })
	c.ending = c.ending || len(others) < len(targets)
	for _, other := range others {
		other.kill()
	}
	for _, other := range others {
		select {
		case <-other.departed:
		case <-c.ctx.Done():
		}
	}
	switch {
	case !byAddress:
		return reply.Int(len(targets)), nil
	case len(targets) == 0:
		return nil, op.Invalid("No such client")
	}
	return reply.OK, nil
}

func (c *conn) killFilters(args [][]byte) (filters []filter, err error) {
	if len(args)%2 != 0 || len(args) > maxKillWords {
		return nil, errSyntax
	}
	skipMe := true
	for pair := range slices.Chunk(args, 2) {
		var keep filter
		switch option, value := pair[0], string(pair[1]); {
		case is(option, "id"):
			id, ok := request.Int(pair[1])
			if !ok || id < 1 {
				return nil, op.Invalid("client-id should be greater than 0")
			}
			keep = func(c *conn) bool { return c.id == int64(id) }
		case is(option, "type"):
			if keep, err = ofType(pair[1]); err != nil {
				return nil, err
			}
		case is(option, "addr"):
			keep = func(c *conn) bool { return c.socket.RemoteAddr().String() == value }
		case is(option, "laddr"):
			keep = func(c *conn) bool { return c.socket.LocalAddr().String() == value }
		case is(option, "user"):
			keep = func(c *conn) bool { return c.shown.Load().user() == value }
		case is(option, "maxage"):
			seconds, ok := request.Int(pair[1])
			if !ok {
				return nil, op.Invalid("maxage is not an integer or out of range")
			} else if seconds < 1 {
				return nil, op.Invalid("maxage should be greater than 0")
			}
			keep = func(c *conn) bool { return c.clock().Seconds() >= float64(seconds) }
		case is(option, "skipme") && (is(pair[1], "yes") || is(pair[1], "no")):
			skipMe = is(pair[1], "yes")
			continue
		default:
			return nil, errSyntax
		}
		filters = append(filters, keep)
	}
	return append(filters, func(other *conn) bool { return other != c || !skipMe }), nil
}

// blockage is a call that may be waiting.
type blockage struct {
	cancel    context.CancelCauseFunc
	over      chan struct{}
	unblocked bool // read it once over is closed
}

// The causes with which CLIENT UNBLOCK ends a wait.
var (
	errTimedOut  = errors.New("unblocked as if by its timeout")
	errUnblocked = &op.Error{Kind: op.KindUnavailable, Code: "UNBLOCKED", Message: "client unblocked via CLIENT UNBLOCK"}
)

// wait is do for calls whose first may block. It cancels that one if the client goes, is unblocked,
// or the server stops. It returns no result if the connection is to end without one.
func (c *conn) wait(calls []op.Call) []op.Result {
	if c.flush(); c.ending {
		return nil
	}
	c.endBacklog()
	call := &calls[0]
	defer c.lastRow.Store(c.lastRow.Swap(call.Row))
	c.server.counts.Waiting.Add(1)
	ctx, cancel := context.WithCancelCause(c.ctx)
	abandon := func() { cancel(nil) }
	defer abandon()
	defer context.AfterFunc(c.welcome, abandon)()
	b := &blockage{cancel: cancel, over: make(chan struct{})}
	c.blocked.Store(b)

	stop := c.in.readAhead(c.readAheadBytes(), abandon)
	results := c.do(ctx, calls)
	result := results[0]
	stop()
	c.blocked.Store(nil)
	c.server.counts.Waiting.Add(-1)
	cause := context.Cause(ctx)
	timedOut := errors.Is(cause, errTimedOut)
	b.unblocked = (timedOut || errors.Is(cause, errUnblocked)) && result.Err != nil && result.Err.Kind == op.KindUnavailable
	close(b.over)

	switch {
	case b.unblocked && timedOut && call.Row.Syntax != nil && redisproto.SyntaxOf(call.Row).Group != "generic": // WAIT has no empty reply
		results[0] = op.Result{Body: reply.NullArray{}.AppendTo(nil, call.Format)}
	case b.unblocked:
		results[0].Err = errUnblocked
	case result.Err != nil && result.Err.Kind == op.KindUnavailable && c.dismissal() != nil:
		c.ending = true // it took nothing, and turnAway says why
		return nil
	default:
		// What follows an abandoned call was meant to run after it had finished.
		c.ending = c.ending || cause != nil && result.Err != nil
	}
	return results
}

func (c *conn) clientUnblock(args [][]byte) (reply.Reply, error) {
	cause := errTimedOut
	switch {
	case len(args) > 2:
		return nil, op.Invalid("unknown subcommand or wrong number of arguments for 'UNBLOCK'. Try CLIENT HELP.")
	case len(args) == 2 && is(args[1], "error"):
		cause = errUnblocked
	case len(args) == 2 && !is(args[1], "timeout"):
		return nil, op.Invalid("CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, ok := request.Int(args[0])
	if !ok {
		return nil, errNotInteger
	}
	targets := c.server.clients.matching(func(c *conn) bool { return c.id == int64(id) })
	if err := c.mayInterrupt(targets); err != nil || len(targets) == 0 {
		return reply.Int(0), err
	}
	b := targets[0].blocked.Load()
	if b == nil {
		return reply.Int(0), nil
	}
	b.cancel(cause)
	<-b.over // it may have been served first
	return reply.Flag(b.unblocked), nil
}
