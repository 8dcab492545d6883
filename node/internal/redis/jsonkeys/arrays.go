package jsonkeys

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
)

// editArrays reads a key and perhaps a path.
func editArrays(args [][]byte) (edit, error) {
	path, err := optionalPath(args[1:min(len(args), 2)])
	return edit{key: args[0], path: path, kinds: []jsondoc.Kind{jsondoc.Array}, otherwise: "not an array"}, err
}

// parseItems returns the array of some values.
func parseItems(words [][]byte) (_ jsondoc.Value, err error) {
	items := make([]jsondoc.Value, len(words))
	for i, word := range words {
		if items[i], err = jsondoc.Parse(word); err != nil {
			return nil, err
		}
	}
	return jsondoc.ArrayOf(items), nil
}

func appendItems(args [][]byte) (command.Action, error) {
	e, err := editArrays(args)
	if err != nil {
		return nil, err
	}
	items, err := parseItems(args[2:])
	e.onlyAdds = true
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		changed := jsondoc.Concat(n.Value, items)
		return changed, reply.Int(changed.Len()), n.Takes(items)
	}
	return e.run, err
}

func insertItems(args [][]byte) (command.Action, error) {
	e, err := editArrays(args)
	if err != nil {
		return nil, err
	}
	index, err := command.Int(args[2])
	if err != nil {
		return nil, err
	}
	items, err := parseItems(args[3:])
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		size := n.Len()
		at := fromStart(index, size)
		if at < 0 || at > size {
			return nil, nil, op.Invalid("index out of bounds")
		}
		return jsondoc.Concat(n.Slice(0, at), items, n.Slice(at, size)), reply.Int(size + len(args[3:])), n.Takes(items)
	}
	return e.run, err
}

// fromStart converts an index that counts back from the end if it is negative. Out of range, it gives -1 or size+1.
func fromStart(index int64, size int) int {
	if index < 0 {
		index += int64(size)
	}
	return int(max(-1, min(index, int64(size)+1)))
}

// nearest is fromStart for a command that takes an index out of range for the item at that end.
func nearest(index int64, size int) int { return max(0, min(fromStart(index, size), size-1)) }

func pop(args [][]byte) (command.Action, error) {
	e, err := editArrays(args)
	index := int64(-1)
	switch {
	case len(args) > 2 && command.Option(args[1]) == "format":
		return nil, errFormat
	case len(args) > 3:
		return nil, command.ErrSyntax
	case len(args) == 3 && err == nil:
		index, err = command.Int(args[2])
	}
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		size := n.Len()
		if size == 0 {
			return n.Value, null, nil
		}
		at := nearest(index, size)
		taken := n.Slice(at, at+1)
		return jsondoc.Concat(n.Slice(0, at), n.Slice(at+1, size)), reply.Bulk(taken[1 : len(taken)-1]), nil
	}
	return e.run, err
}

func trim(args [][]byte) (command.Action, error) {
	e, err := editArrays(args)
	if err != nil {
		return nil, err
	}
	start, stop, err := command.Ints(args[2], args[3])
	e.change = func(n jsondoc.Node) (jsondoc.Value, reply.Reply, error) {
		size := n.Len()
		changed := n.Slice(fromStart(start, size), nearest(stop, size)+1)
		return changed, reply.Int(changed.Len()), nil
	}
	return e.run, err
}

func indexOf(args [][]byte) (command.Action, error) {
	a, err := parseAssignment(args)
	var bounds [2]int64 // start, and stop, for which zero is the end
	if len(args) > 3+len(bounds) {
		return nil, command.ErrSyntax
	}
	for i := 0; i < len(args[3:]) && err == nil; i++ {
		bounds[i], err = command.Int(args[3+i])
	}
	return func(tx *op.Tx) (reply.Reply, error) {
		d := read(tx, a.key)
		d.budget.Allow(a.value)
		wanted := d.budget.Normal(a.value)
		return inspection{only: jsondoc.Array, describe: func(b *jsondoc.Budget, array jsondoc.Value) reply.Reply {
			size, index := array.Len(), 0
			from, to := nearest(bounds[0], size), size
			if bounds[1] != 0 {
				to = fromStart(bounds[1], size)
			}
			for item := range array.Items() {
				if from <= index && index < to && bytes.Equal(b.Normal(item), wanted) {
					return reply.Int(index)
				}
				index++
			}
			return reply.Int(-1)
		}}.run(d, a.path)
	}, err
}
