package jsonkeys

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

// assignment is a value for the places that a path names.
type assignment struct {
	key   []byte
	path  *jsondoc.Path
	value jsondoc.Value

	onlyNew, onlyOld bool // NX and XX
	merges           bool // the value is a patch for what is there
}

// parseAssignment reads a key, a path and a value.
func parseAssignment(args [][]byte) (a assignment, err error) {
	a.key = args[0]
	if a.path, err = jsondoc.Compile(string(args[1])); err == nil {
		a.value, err = jsondoc.Parse(args[2])
	}
	return a, err
}

func set(args [][]byte) (command.Action, error) {
	a, err := parseAssignment(args)
	for _, word := range args[3:] {
		switch option := command.Option(word); {
		case option == "format":
			return nil, errFormat
		case option == "fpha":
			return nil, op.Invalid("FPHA is not supported: numbers keep the digits that they are given")
		case a.onlyNew || a.onlyOld || option != "nx" && option != "xx":
			return nil, command.ErrSyntax
		default:
			a.onlyNew, a.onlyOld = option == "nx", option == "xx"
		}
	}
	return assignAll(a), err
}

func setMany(args [][]byte) (command.Action, error) {
	if len(args)%3 != 0 {
		return nil, redisproto.WrongArity("json.mset")
	}
	var all []assignment
	for triple := range slices.Chunk(args, 3) {
		a, err := parseAssignment(triple)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return assignAll(all...), nil
}

func merge(args [][]byte) (command.Action, error) {
	a, err := parseAssignment(args)
	a.merges = true
	return assignAll(a), err
}

// assignAll answers with a null if any of the assignments had no place.
func assignAll(all ...assignment) command.Action {
	return func(tx *op.Tx) (reply.Reply, error) {
		answer, budget := reply.Reply(reply.OK), new(jsondoc.Budget)
		for _, a := range all {
			done, err := a.apply(&document{tx: tx, budget: budget})
			if err != nil {
				return nil, err
			}
			if !done {
				answer = reply.Null{}
			}
		}
		return answer, nil
	}
}

// apply opens the key. To replace a whole document, it does not read the old one.
func (a assignment) apply(d *document) (done bool, err error) {
	if db := keyspace.Selected(d.tx); a.merges || !a.path.IsRoot() {
		d.key = db.Write(a.key, keyspace.JSON)
	} else if d.key = db.Overwrite(a.key); d.key.Exists() && d.key.Type() != keyspace.JSON {
		return false, keyspace.ErrWrongType
	}
	switch exists := d.key.Exists(); {
	case !exists && a.onlyOld, exists && a.onlyNew && a.path.IsRoot():
		return false, nil
	case !exists && !a.path.IsRoot():
		return false, op.Invalid("new objects must be created at the root")
	case !exists, a.path.IsRoot() && !a.merges:
		return true, d.save(a.value, false)
	}
	switch nodes, err := d.find(a.path); {
	case err != nil:
		return false, err
	case len(nodes) > 0 && !a.onlyNew:
		return true, a.replace(d, nodes)
	case a.onlyOld:
		return false, nil
	case !a.path.IsSingular():
		return false, op.Invalid("wrong static path: only a path of names and indexes can add a value")
	case len(nodes) > 0:
		return false, nil
	}
	return a.addMember(d)
}

func (a assignment) replace(d *document, nodes []jsondoc.Node) error {
	if !a.merges {
		nodes = jsondoc.Outermost(nodes)
	}
	onlyAdds := a.merges
	d.budget.Allow(a.value)
	value, err := d.rewrite(nodes, func(_ int, n jsondoc.Node) (jsondoc.Value, error) {
		if !a.merges {
			return a.value, n.Takes(a.value)
		}
		merged, adds := d.budget.Merge(n.Value, a.value)
		onlyAdds = onlyAdds && adds
		return merged, n.Takes(a.value)
	})
	if err != nil {
		return err
	}
	return d.save(value, onlyAdds)
}

// addMember gives the path's last name to the object that the rest of the path leads to, if there is one.
func (a assignment) addMember(d *document) (done bool, err error) {
	parent, name := a.path.Parent()
	if parent == nil {
		return false, op.Invalid("array index out of range")
	}
	nodes, err := d.find(parent)
	if len(nodes) == 0 || nodes[0].Kind() != jsondoc.Object {
		return false, err
	}
	value, err := d.rewrite(nodes, func(_ int, n jsondoc.Node) (jsondoc.Value, error) {
		return n.With(name, a.value), n.TakesInside(a.value)
	})
	if err != nil {
		return false, err
	}
	return true, d.save(value, true)
}
