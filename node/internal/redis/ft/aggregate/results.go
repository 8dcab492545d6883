package aggregate

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/ft"
	"folkmoot/node/internal/redis/ft/expr"
)

const (
	keyName   = "__key"
	scoreName = "__score"

	// stepsPerLoad is about how many operations take as long as finding a value in a key.
	stepsPerLoad = 10
)

// A row is a key that matched, or a group.
type row struct {
	match *ft.Match    // nil in a group
	cells []expr.Value // what steps have computed
}

// A getter finds a property in a row. One that reads a key does so only when it is called, so
// a row that LIMIT drops costs no read.
type getter func(row) expr.Value

// results are the rows as one step leaves them for the next.
type results struct {
	request *ft.Request
	score   getter // nil unless the matches have one
	budget  expr.Budget

	rows  []row
	total int // the rows before LIMIT or MAX cut them
	width int // the cells in each row

	names     []string // of the properties, in the order of the reply
	getters   map[string]getter
	allFields bool // after LOAD *
	grouped   bool
}

// show adds a property, or replaces the one with that name.
func (rs *results) show(name string, get getter) {
	if rs.getters == nil {
		rs.getters = map[string]getter{}
	}
	if rs.getters[name] == nil {
		rs.names = append(rs.names, name)
	}
	rs.getters[name] = get
}

// compute adds a property, and stores the value that it has in each row.
func (rs *results) compute(name string, value func(i int) expr.Value) {
	for i := range rs.rows {
		v := value(i)
		rs.budget.Make(v.Size())
		rs.rows[i].cells = append(rs.rows[i].cells, v)
	}
	place := rs.width
	rs.width++
	rs.show(name, func(r row) expr.Value { return r.cells[place] })
}

// stored returns a getter for a key's name or score, an attribute, a hash's field or a JSONPath.
func (rs *results) stored(name string) getter {
	if name == scoreName && rs.score != nil {
		return rs.score
	}
	field := rs.request.Field(name)
	return func(r row) expr.Value {
		if name == keyName {
			r.match.Audit()
			return expr.Text(r.match.Key)
		}
		rs.budget.Step(stepsPerLoad)
		rs.budget.Scan(r.match.JSONBytes())
		switch text, found := r.match.Load(name); {
		case !found:
			return expr.Value{}
		case field != nil && field.Type == ft.Numeric:
			return expr.Text(text).Numeric()
		default:
			return expr.Text(text)
		}
	}
}

// find returns the getter of a property. An attribute of the index needs no LOAD.
func (rs *results) find(name string) (getter, error) {
	if rs.getters[name] == nil {
		known := name == keyName || name == scoreName && rs.score != nil || rs.request.Field(name) != nil
		if rs.grouped || !known && !rs.allFields {
			return nil, op.Invalid("Property `%.100s` not loaded nor in pipeline", name)
		}
		rs.show(name, rs.stored(name))
	}
	get := rs.getters[name]
	return func(r row) expr.Value { return rs.budget.Use(get(r)) }, nil
}

// column returns a property's value in each row.
func (rs *results) column(name string) ([]expr.Value, error) {
	get, err := rs.find(name)
	if err != nil {
		return nil, err
	}
	values := make([]expr.Value, len(rs.rows))
	for i, r := range rs.rows {
		values[i] = get(r)
	}
	return values, nil
}

// replies returns a map of each row's properties.
func (rs *results) replies() reply.Array {
	replies := make(reply.Array, len(rs.rows))
	for i, r := range rs.rows {
		properties := reply.Map{}
		add := func(name string, v expr.Value) {
			if rs.budget.Step(1); !v.Missing() {
				rs.budget.Make(len(name) + v.Size())
				properties = append(properties, reply.Text(name), v.Reply())
			}
		}
		for _, name := range rs.names {
			add(name, rs.getters[name](r))
		}
		if rs.allFields {
			for _, field := range r.match.LoadAll() {
				if rs.getters[field.Name] == nil {
					add(field.Name, expr.Text(field.Value))
				}
			}
		}
		replies[i] = properties
	}
	return replies
}
