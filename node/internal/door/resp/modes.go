package resp

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// silence is the state of CLIENT REPLY.
type silence struct {
	off, skipNext bool
	muted         bool // for the present command
}

func (c *conn) clientReply(args [][]byte) (reply.Reply, error) {
	switch {
	case is(args[0], "on"):
		c.silence = silence{}
		return reply.OK, nil
	case is(args[0], "off"):
		c.silence = silence{off: true, muted: true}
	case is(args[0], "skip"):
		c.skipNext = !c.off
	default:
		return nil, errSyntax
	}
	return reply.Encoded{}, nil
}

// setNoEvict sets a flag that has only to be shown: no connection is ever evicted.
func (c *conn) setNoEvict(args [][]byte) (reply.Reply, error) {
	if !is(args[0], "on") && !is(args[0], "off") {
		return nil, errSyntax
	}
	c.noEvict = is(args[0], "on")
	return reply.OK, nil
}

const (
	noTracking = "Folkmoot sends no invalidations, so turn the client's cache off; keyspace notifications tell of changes"
	noPausing  = "a change of leader needs no pause; use cluster.transfer"
)

var modeRows = []*op.Row{
	declare("connection", "client|tracking", -3, clientFlags, "Accept OFF alone: there is no client-side caching.", tracking),
	declare("connection", "client|getredir", 2, clientFlags, "Return -1, since tracking is off.", always(reply.Int(-1))),
	declare("connection", "client|trackinginfo", 2, clientFlags, "Say that tracking is off.", always(reply.Map{
		reply.Text("flags"), reply.Set{reply.Text("off")}, reply.Text("redirect"), reply.Int(-1), reply.Text("prefixes"), reply.Array{},
	})),
	refused("connection", "client|caching", 3, noTracking),
	refused("connection", "client|pause", -3, noPausing),
	refused("connection", "client|unpause", 2, noPausing),
	refused("server", "monitor", 1, "it would show values past the key rules; use audit.list, with the policy audit=all"),
}

func always(r reply.Reply) redisproto.Handler {
	return func(*op.Tx, [][]byte) (reply.Reply, error) { return r, nil }
}

func tracking(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) == 1 && is(args[0], "off") {
		return reply.OK, nil
	}
	return nil, unsupported(tx.Call.Row, noTracking)
}

func refused(group, name string, arity int, why string) *op.Row {
	return declare(group, name, arity, clientFlags, "Refused: "+why+".", func(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
		return nil, unsupported(tx.Call.Row, why)
	})
}

func unsupported(row *op.Row, why string) error {
	return op.Invalid("%s is not supported: %s", strings.ToUpper(strings.ReplaceAll(row.Name, "|", " ")), why)
}
