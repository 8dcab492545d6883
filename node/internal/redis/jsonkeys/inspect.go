package jsonkeys

import (
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
)

// inspection is a read that says something about each match of a path.
// For a JSONPath it answers with a list, and for a legacy path it answers about the first match.
type inspection struct {
	describe func(*jsondoc.Budget, jsondoc.Value) reply.Reply
	// only is the kind that it can describe, or anyKind. A JSONPath gets a null for any other, and a legacy path an error.
	only jsondoc.Kind

	// These are the answers for an absent key, by form of path, and for a legacy path that matches nothing. Nil is an error.
	noKey, legacyNoKey, legacyNoMatch reply.Reply
}

// anyKind is the zero value, since no command takes only nulls.
const anyKind = jsondoc.Null

var null = reply.Null{}

var (
	stringLength = inspection{describe: length, only: jsondoc.String, legacyNoKey: null}
	arrayLength  = inspection{describe: length, only: jsondoc.Array, legacyNoKey: null}
	objectLength = inspection{describe: length, only: jsondoc.Object, legacyNoKey: null, legacyNoMatch: null}
	objectNames  = inspection{describe: namesIn, only: jsondoc.Object, legacyNoKey: null, legacyNoMatch: null}
	typeName     = inspection{describe: kindOf, noKey: null, legacyNoKey: null, legacyNoMatch: null}
	respForm     = inspection{describe: asReply, noKey: null, legacyNoKey: null}
	storedSize   = inspection{describe: sizeOf, noKey: reply.Array{}, legacyNoKey: reply.Int(0)}
)

// parse reads a key and perhaps a path.
func (in inspection) parse(args [][]byte) (command.Action, error) {
	path, err := optionalPath(args[1:])
	return func(tx *op.Tx) (reply.Reply, error) { return in.run(read(tx, args[0]), path) }, err
}

func (in inspection) run(d *document, path *jsondoc.Path) (reply.Reply, error) {
	switch absent := !d.key.Exists(); {
	case absent && path.IsLegacy() && in.legacyNoKey != nil:
		return in.legacyNoKey, nil
	case absent && in.noKey != nil:
		return in.noKey, nil
	}
	nodes, err := d.find(path)
	if err != nil {
		return nil, err
	}
	if path.IsLegacy() {
		return in.describeFirst(d, nodes, path)
	}
	answers := make(reply.Array, len(nodes))
	for i, n := range nodes {
		if answers[i] = null; in.takes(n) {
			answers[i] = in.describe(d.budget, n.Value)
		}
	}
	return answers, d.budget.Err()
}

func (in inspection) takes(n jsondoc.Node) bool { return in.only == anyKind || n.Kind() == in.only }

func (in inspection) describeFirst(d *document, nodes []jsondoc.Node, path *jsondoc.Path) (reply.Reply, error) {
	switch {
	case len(nodes) == 0 && in.legacyNoMatch != nil:
		return in.legacyNoMatch, nil
	case len(nodes) == 0:
		return nil, errNoPath(path)
	case !in.takes(nodes[0]):
		return nil, errKind(in.only, nodes[0].Kind())
	}
	return in.describe(d.budget, nodes[0].Value), d.budget.Err()
}

func length(_ *jsondoc.Budget, v jsondoc.Value) reply.Reply { return reply.Int(v.Len()) }
func sizeOf(_ *jsondoc.Budget, v jsondoc.Value) reply.Reply { return reply.Int(len(v)) }
func kindOf(_ *jsondoc.Budget, v jsondoc.Value) reply.Reply { return reply.Text(v.Kind().String()) }

func namesIn(_ *jsondoc.Budget, object jsondoc.Value) reply.Reply {
	names := reply.Array{}
	for name := range object.Members() {
		names = append(names, reply.Text(name.Text()))
	}
	return names
}

// typeOf has one more level of list in RESP3, as in Redis.
func typeOf(args [][]byte) (command.Action, error) {
	run, err := typeName.parse(args)
	return func(tx *op.Tx) (reply.Reply, error) {
		answer, err := run(tx)
		if tx.Call.Format == reply.RESP3 {
			answer = reply.Array{answer}
		}
		return answer, err
	}, err
}

// asReply is a value as JSON.RESP gives it.
func asReply(b *jsondoc.Budget, v jsondoc.Value) reply.Reply {
	if !b.Spend(v) {
		return null
	}
	switch v.Kind() {
	case jsondoc.Null:
		return null
	case jsondoc.Boolean:
		return reply.Status(v)
	case jsondoc.String:
		return reply.Text(v.Text())
	case jsondoc.Integer, jsondoc.Number:
		return asNumber(v)
	case jsondoc.Array:
		items := reply.Array{reply.Status("[")}
		for item := range v.Items() {
			items = append(items, asReply(b, item))
		}
		return items
	}
	members := reply.Array{reply.Status("{")}
	for name, value := range v.Members() {
		members = append(members, reply.Text(name.Text()), asReply(b, value))
	}
	return members
}

func asNumber(v jsondoc.Value) reply.Reply {
	if v.Kind() == jsondoc.Number {
		return reply.Double(v.Float())
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return reply.Int(n)
	}
	return reply.Bulk(v) // a double would lose digits
}
