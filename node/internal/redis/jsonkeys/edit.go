package jsonkeys

import (
	"bytes"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
)

// edit is a write that changes each match of a path that is of some kinds, and has an answer about each.
type edit struct {
	key   []byte
	path  *jsondoc.Path
	kinds []jsondoc.Kind
	// otherwise ends the error for a legacy path that has no such match.
	otherwise string
	onlyAdds  bool
	change    func(jsondoc.Node) (changed jsondoc.Value, answer reply.Reply, err error)
}

// run answers a JSONPath with a list, and a legacy path about the last value that it changed.
func (e edit) run(tx *op.Tx) (reply.Reply, error) {
	answers, last, err := e.apply(tx)
	switch {
	case err != nil || !e.path.IsLegacy():
		return answers, err
	case last < 0:
		return nil, errNoPathOr(e.path, e.otherwise)
	}
	return answers[last], nil
}

// apply returns an answer for each match, which is a null for one of another kind, and the index of the last that is not.
func (e edit) apply(tx *op.Tx) (answers reply.Array, last int, err error) {
	d := write(tx, e.key)
	matches, err := d.find(e.path)
	answers = slices.Repeat(reply.Array{null}, len(matches))
	var nodes []jsondoc.Node
	var places []int // of the nodes among the matches
	for i, n := range matches {
		if slices.Contains(e.kinds, n.Kind()) {
			nodes, places = append(nodes, n), append(places, i)
		}
	}
	if len(nodes) == 0 {
		return answers, -1, err
	}
	value, err := d.rewrite(nodes, func(i int, n jsondoc.Node) (changed jsondoc.Value, err error) {
		changed, answers[places[i]], err = e.change(n)
		return changed, err
	})
	if err == nil && !bytes.Equal(value, d.value) {
		err = d.save(value, e.onlyAdds)
	}
	return answers, places[len(places)-1], err
}

func toggle(args [][]byte) (command.Action, error) {
	path, err := optionalPath(args[1:])
	e := edit{key: args[0], path: path, kinds: []jsondoc.Kind{jsondoc.Boolean}, otherwise: "not a bool"}
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		on, changed := n.Text() == "false", jsondoc.Value("false")
		if on {
			changed = jsondoc.Value("true")
		}
		if path.IsLegacy() {
			return changed, reply.Bulk(changed), nil
		}
		return changed, reply.Flag(on), nil
	}
	return e.run, err
}

// calculate answers with JSON text in RESP2. In RESP3 it answers with a list of numbers, even for a legacy path.
func calculate(operation jsondoc.Operation) func([][]byte) (command.Action, error) {
	return func(args [][]byte) (command.Action, error) {
		a, err := parseAssignment(args)
		if err == nil && !a.value.Kind().IsNumeric() {
			err = op.Invalid("bad input number")
		}
		return func(tx *op.Tx) (reply.Reply, error) {
			numeric := []jsondoc.Kind{jsondoc.Integer, jsondoc.Number}
			e := edit{key: a.key, path: a.path, kinds: numeric, otherwise: "does not contains a number"}
			e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
				result, err := operation.Apply(n.Value, a.value)
				if err == nil && tx.Call.Format == reply.RESP3 {
					return result, asNumber(result), nil
				}
				return result, reply.Bulk(result), err
			}
			if tx.Call.Format != reply.RESP3 && a.path.IsLegacy() {
				return e.run(tx)
			}
			answers, _, err := e.apply(tx)
			if err != nil || tx.Call.Format == reply.RESP3 {
				return answers, err
			}
			return asJSONArray(answers), nil
		}, err
	}
}

// asJSONArray joins answers that are each JSON text or a null.
func asJSONArray(answers reply.Array) reply.Bulk {
	items := slices.Repeat([]jsondoc.Value{jsondoc.Value("null")}, len(answers))
	for i, answer := range answers {
		if text, ok := answer.(reply.Bulk); ok {
			items[i] = jsondoc.Value(text)
		}
	}
	return reply.Bulk(jsondoc.ArrayOf(items))
}

func appendText(args [][]byte) (command.Action, error) {
	path, err := optionalPath(args[1 : len(args)-1])
	if err != nil {
		return nil, err
	}
	suffix, err := jsondoc.Parse(args[len(args)-1])
	if err == nil && suffix.Kind() != jsondoc.String {
		err = errKind(jsondoc.String, suffix.Kind())
	}
	e := edit{key: args[0], path: path, kinds: []jsondoc.Kind{jsondoc.String}, otherwise: "not a string", onlyAdds: true}
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		changed := jsondoc.Concat(n.Value, suffix)
		return changed, reply.Int(changed.Len()), nil
	}
	return e.run, err
}
