package jsonkeys

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
)

var (
	errNoKey  = op.Invalid("could not perform this operation on a key that doesn't exist")
	errFormat = op.Invalid("FORMAT is not supported: values are always JSON text")
)

func errNoPath(path *jsondoc.Path) error {
	return op.Invalid("Path '%.200s' does not exist", path.Full())
}

func errNoPathOr(path *jsondoc.Path, otherwise string) error {
	return op.Invalid("Path '%.200s' does not exist or %s", path.Full(), otherwise)
}

func errKind(want, found jsondoc.Kind) error {
	message := "wrong type of path value - expected " + want.String() + " but found " + found.String()
	return &op.Error{Kind: op.KindInvalid, Code: "WRONGTYPE", Message: message}
}

// optionalPath reads a command's last argument. Without it, the path is the legacy root.
func optionalPath(args [][]byte) (*jsondoc.Path, error) {
	switch len(args) {
	case 0:
		return jsondoc.Compile(".")
	case 1:
		return jsondoc.Compile(string(args[0]))
	}
	return nil, command.ErrSyntax
}

// document is an open JSON key.
type document struct {
	tx     *op.Tx
	key    keyspace.Key
	budget *jsondoc.Budget
	value  jsondoc.Value // nil until a path needs it
}

func read(tx *op.Tx, name []byte) *document {
	return &document{tx: tx, key: keyspace.Selected(tx).Read(name, keyspace.JSON), budget: new(jsondoc.Budget)}
}

func write(tx *op.Tx, name []byte) *document {
	return &document{tx: tx, key: keyspace.Selected(tx).Write(name, keyspace.JSON), budget: new(jsondoc.Budget)}
}

// find returns a path's matches, or errNoKey.
func (d *document) find(path *jsondoc.Path) ([]jsondoc.Node, error) {
	if !d.key.Exists() {
		return nil, errNoKey
	}
	if d.value == nil {
		d.value = d.key.Value()
		d.budget.Allow(d.value)
	}
	return path.Find(d.value, d.budget)
}

func (d *document) rewrite(nodes []jsondoc.Node, change jsondoc.Change) (jsondoc.Value, error) {
	return jsondoc.Rewrite(d.value, nodes, d.tx.Member().Limits.ValueBytes, d.budget, change)
}

// save stores the document. Each command's event is its name.
func (d *document) save(value jsondoc.Value, onlyAdds bool) error {
	return d.key.PutDocument(keyspace.Event(d.tx.Call.Row.Name), value, onlyAdds)
}
