package jsonkeys

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
)

// remove deletes the key if it leaves an empty array or object, as Redis 8 does.
func remove(args [][]byte) (command.Action, error) {
	path, err := optionalPath(args[1:])
	return func(tx *op.Tx) (reply.Reply, error) {
		d := write(tx, args[0])
		if !d.key.Exists() {
			return reply.Int(0), nil
		}
		if path.IsRoot() {
			return reply.Int(1), d.key.Delete("json.del")
		}
		nodes, err := d.find(path)
		if nodes = jsondoc.Outermost(nodes); len(nodes) == 0 {
			return reply.Int(0), err
		}
		value, err := d.rewrite(nodes, func(int, jsondoc.Node) (jsondoc.Value, error) { return nil, nil })
		switch {
		case err != nil:
			return nil, err
		case cleared(value) == nil:
			return reply.Int(len(nodes)), d.key.Delete("json.del")
		}
		return reply.Int(len(nodes)), d.key.PutDocument("json.del", value, false)
	}, err
}

func empty(args [][]byte) (command.Action, error) {
	path, err := optionalPath(args[1:])
	return func(tx *op.Tx) (reply.Reply, error) {
		d := write(tx, args[0])
		nodes, err := d.find(path)
		nodes = slices.DeleteFunc(jsondoc.Outermost(nodes), func(n jsondoc.Node) bool { return cleared(n.Value) == nil })
		if len(nodes) == 0 {
			return reply.Int(0), err
		}
		value, err := d.rewrite(nodes, func(_ int, n jsondoc.Node) (jsondoc.Value, error) { return cleared(n.Value), nil })
		if err != nil {
			return nil, err
		}
		return reply.Int(len(nodes)), d.save(value, false)
	}, err
}

// cleared returns what JSON.CLEAR makes of a value, or nil if it leaves the value alone.
func cleared(v jsondoc.Value) jsondoc.Value {
	switch kind := v.Kind(); {
	case kind.IsNumeric() && v.Float() != 0:
		return jsondoc.Value("0")
	case (kind == jsondoc.Array || kind == jsondoc.Object) && len(v) > len("[]"):
		return jsondoc.Value{v[0], v[len(v)-1]}
	}
	return nil
}
