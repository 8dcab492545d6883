package aggregate

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/ft/expr"
)

const maxSteps = 1000

// A step changes the results. It looks up the properties that it names as it runs, since those
// depend on the steps before it.
type step func(*results) error

type pipeline struct {
	steps []step
	last  string // the keyword of the last step
	// Whether it has a LOAD, and a LIMIT or MAX.
	loads, limits bool
}

// parseStep takes a step if one comes next.
func (p *pipeline) parseStep(w words) bool {
	var keyword string
	for _, k := range []string{"load", "apply", "filter", "groupby", "sortby", "limit"} {
		if w.Skip(k) {
			keyword = k
			break
		}
	}
	switch keyword {
	case "load":
		p.steps, p.loads = append(p.steps, parseLoad(w)), true
	case "apply":
		p.steps = append(p.steps, parseApply(w))
	case "filter":
		p.steps = append(p.steps, parseFilter(w))
	case "groupby":
		p.steps = append(p.steps, parseGroup(w))
	case "sortby":
		p.parseSort(w)
	case "limit":
		p.limit(w.count(), w.count())
	default:
		return false
	}
	if p.last = keyword; len(p.steps) > maxSteps {
		w.Fail(op.TooLarge("a pipeline may have at most %d steps", maxSteps))
	}
	return true
}

func (p *pipeline) run(rs *results) error {
	for _, s := range p.steps {
		if err := s(rs); err != nil {
			return err
		}
	}
	return nil
}

func parseLoad(w words) step {
	var sources, names []string
	all := w.More() && w.Rest[0] == "*"
	if all {
		w.Text()
	} else {
		w.each(func() {
			source := w.property()
			sources, names = append(sources, source), append(names, w.alias(source))
		})
	}
	return func(rs *results) error {
		if rs.grouped {
			return op.Invalid("LOAD cannot follow GROUPBY, since a group has no key to load from")
		}
		rs.allFields = rs.allFields || all
		for i, source := range sources {
			if get := rs.getters[source]; get != nil { // such as a distance
				rs.show(names[i], get)
			} else {
				rs.show(names[i], rs.stored(source))
			}
		}
		return nil
	}
}

func parseApply(w words) step {
	source := w.Text()
	name := w.alias(source)
	e, err := expr.Parse(source)
	w.Fail(err)
	return func(rs *results) error {
		get, err := rs.bind(e)
		if err == nil {
			rs.compute(name, func(i int) expr.Value { return get(rs.rows[i]) })
		}
		return err
	}
}

func parseFilter(w words) step {
	e, err := expr.Parse(w.Text())
	w.Fail(err)
	return func(rs *results) error {
		get, err := rs.bind(e)
		if err == nil {
			rs.rows = slices.DeleteFunc(rs.rows, func(r row) bool { return !get(r).True() })
			rs.total = len(rs.rows)
		}
		return err
	}
}

// bind returns a getter of an expression's value.
func (rs *results) bind(e *expr.Expr) (getter, error) {
	inputs, getters := make([]expr.Value, len(e.Inputs)), make([]getter, len(e.Inputs))
	for i, input := range e.Inputs {
		if name, isParam := strings.CutPrefix(input, "$"); isParam {
			text, given := rs.request.Param(name)
			if !given {
				return nil, op.Invalid("No such parameter `%.100s`", name)
			}
			getters[i] = func(row) expr.Value { return expr.Text(text) }
			continue
		}
		var err error
		if getters[i], err = rs.find(input[1:]); err != nil {
			return nil, err
		}
	}
	return func(r row) expr.Value {
		for i, get := range getters {
			inputs[i] = get(r)
		}
		return e.Eval(inputs, &rs.budget)
	}, nil
}

func (p *pipeline) limit(offset, count int) {
	p.limits = true
	p.steps = append(p.steps, func(rs *results) error {
		rs.rows = rs.rows[min(offset, len(rs.rows)):]
		rs.rows = rs.rows[:min(count, len(rs.rows))]
		return nil
	})
}
