package jsonkeys

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
)

// maxPaths is the most that one JSON.GET takes.
const maxPaths = 10_000

func get(args [][]byte) (command.Action, error) {
	paths, layout, err := parseGet(args[1:])
	return func(tx *op.Tx) (reply.Reply, error) {
		d := read(tx, args[0])
		if !d.key.Exists() {
			return reply.Null{}, nil
		}
		value, err := d.valueAtAll(paths)
		if err != nil {
			return nil, err
		}
		text, err := layout.Apply(value, tx.Member().Limits.EffectBytes())
		return reply.Bulk(text), err
	}, err
}

func parseGet(args [][]byte) (paths []*jsondoc.Path, layout jsondoc.Layout, err error) {
	for ; len(args) > 0; args = args[1:] {
		var setting *string
		switch command.Option(args[0]) {
		case "indent":
			setting = &layout.Indent
		case "newline":
			setting = &layout.Newline
		case "space":
			setting = &layout.Space
		case "format":
			return nil, layout, errFormat
		case "noescape": // Redis ignores it too
			continue
		}
		if setting != nil {
			if args = args[1:]; len(args) == 0 {
				return nil, layout, command.ErrSyntax
			}
			*setting = string(args[0])
			continue
		}
		if len(paths) == maxPaths {
			return nil, layout, op.TooLarge("JSON.GET takes at most %d paths", maxPaths)
		}
		path, err := jsondoc.Compile(string(args[0]))
		if err != nil {
			return nil, layout, err
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		root, err := optionalPath(nil)
		return []*jsondoc.Path{root}, layout, err
	}
	return paths, layout, nil
}

// valueAt returns a list of the path's matches or, in the legacy form, the first, which is nil if there is none.
func (d *document) valueAt(path *jsondoc.Path, legacy bool) (jsondoc.Value, error) {
	nodes, err := d.find(path)
	switch {
	case err != nil, legacy && len(nodes) == 0:
		return nil, err
	case legacy:
		return nodes[0].Value, nil
	}
	return jsondoc.ArrayOf(jsondoc.Values(nodes)), nil
}

// valueAtAll returns, for several paths, an object with a member for each. One JSONPath among them makes all lists.
func (d *document) valueAtAll(paths []*jsondoc.Path) (jsondoc.Value, error) {
	legacy := !slices.ContainsFunc(paths, func(p *jsondoc.Path) bool { return !p.IsLegacy() })
	names, values := make([]string, len(paths)), make([]jsondoc.Value, len(paths))
	for i, path := range paths {
		value, err := d.valueAt(path, legacy)
		switch {
		case err != nil:
			return nil, err
		case value == nil:
			return nil, errNoPath(path)
		case len(paths) == 1:
			return value, nil
		}
		d.tx.CountRead(len(value))
		names[i], values[i] = path.String(), value
	}
	return jsondoc.ObjectOf(names, values), nil
}

func getMany(args [][]byte) (command.Action, error) {
	names := args[:len(args)-1]
	path, err := optionalPath(args[len(names):])
	return func(tx *op.Tx) (reply.Reply, error) {
		answers, db, budget := make(reply.Array, len(names)), keyspace.Selected(tx), new(jsondoc.Budget)
		for i, name := range names {
			d := document{tx: tx, key: db.Read(name, keyspace.Any), budget: budget}
			if answers[i] = (reply.Null{}); d.key.Type() != keyspace.JSON {
				continue
			}
			value, err := d.valueAt(path, path.IsLegacy())
			if err != nil {
				return nil, err
			}
			if value != nil {
				tx.CountRead(max(len(value)-len(d.value), 0)) // matches may overlap
				answers[i] = reply.Bulk(value)
			}
		}
		return answers, nil
	}, err
}
