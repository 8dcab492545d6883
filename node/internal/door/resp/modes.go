package resp

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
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
func (c *conn) setNoEvict(args [][]byte) (reply.Reply, error) { return setFlag(&c.noEvict, args[0]) }

// setNoTouch does too: no command leaves a time of access on a key.
func (c *conn) setNoTouch(args [][]byte) (reply.Reply, error) { return setFlag(&c.noTouch, args[0]) }

func setFlag(flag *bool, word []byte) (reply.Reply, error) {
	if !is(word, "on") && !is(word, "off") {
		return nil, errSyntax
	}
	*flag = is(word, "on")
	return reply.OK, nil
}

const noPausing = "a change of leader needs no pause; use cluster.transfer"

var modeRows = []*op.Row{
	refused("connection", "client|pause", -3, noPausing),
	refused("connection", "client|unpause", 2, noPausing),
	refused("server", "monitor", 1, "it would show values past the key rules; use audit.list, with the policy audit=all"),
}

func refused(group, name string, arity int, why string) *op.Row {
	return declare(group, name, arity, clientFlags, "Refused: "+why+".", func(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
		return nil, unsupported(tx.Call.Row, why)
	})
}

func unsupported(row *op.Row, why string) error {
	return op.Invalid("%s is not supported: %s", strings.ToUpper(strings.ReplaceAll(row.Name, "|", " ")), why)
}
