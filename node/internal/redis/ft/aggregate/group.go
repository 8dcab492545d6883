package aggregate

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/ft/expr"
)

const maxReducers = 1000

// A group is the rows that agree in the properties of a GROUPBY.
type group struct {
	values  []expr.Value // of those properties
	members []int        // places of rows
}

func parseGroup(w words) step {
	var names []string
	w.each(func() { names = append(names, w.property()) })
	var reducers []reducer
	for w.Skip("reduce") {
		if reducers = append(reducers, parseReducer(w)); len(reducers) > maxReducers {
			w.Fail(op.TooLarge("a GROUPBY may have at most %d reducers", maxReducers))
		}
	}
	return func(rs *results) error {
		groups, err := rs.groups(names)
		if err != nil {
			return err
		}
		reduced := make([][]expr.Value, len(reducers))
		for i, r := range reducers {
			if reduced[i], err = r.over(rs, groups); err != nil {
				return err
			}
		}
		*rs = results{request: rs.request, budget: rs.budget, rows: make([]row, len(groups)), total: len(groups), grouped: true}
		for i, name := range names {
			rs.compute(name, func(g int) expr.Value { return groups[g].values[i] })
		}
		for i, r := range reducers {
			rs.compute(r.name, func(g int) expr.Value { return reduced[i][g] })
		}
		return nil
	}
}

// groups returns the groups in the order of their first rows. A row whose property is a list
// joins a group for each item.
func (rs *results) groups(names []string) ([]group, error) {
	getters := make([]getter, len(names))
	for i, name := range names {
		var err error
		if getters[i], err = rs.find(name); err != nil {
			return nil, err
		}
	}
	g := grouping{budget: &rs.budget, places: map[string]int{}}
	choices, chosen := make([][]expr.Value, len(names)), make([]expr.Value, 0, len(names))
	for member, r := range rs.rows {
		for i, get := range getters {
			if v := get(r); v.IsNull() || len(v.Items()) == 0 {
				choices[i] = expr.Null.Items()
			} else {
				choices[i] = v.Items()
			}
		}
		g.join(member, chosen, choices)
	}
	return g.groups, nil
}

type grouping struct {
	budget *expr.Budget
	groups []group
	places map[string]int // in groups, by the key of their values
	key    []byte
}

// join adds a row to the group of each way to follow the chosen values with one from each choice.
func (g *grouping) join(member int, chosen []expr.Value, choices [][]expr.Value) {
	if len(choices) > 0 {
		for _, v := range choices[0] {
			g.join(member, append(chosen, v), choices[1:])
		}
		return
	}
	g.key = g.key[:0]
	for _, v := range chosen {
		g.key = g.budget.Use(v).AppendKey(g.key)
	}
	place, known := g.places[string(g.key)]
	if !known {
		g.budget.Make(len(g.key) + (1+len(chosen))*expr.ValueBytes)
		place = len(g.groups)
		g.groups, g.places[string(g.key)] = append(g.groups, group{values: slices.Clone(chosen)}), place
	}
	const bytesPerMember = 8
	g.budget.Make(bytesPerMember)
	g.groups[place].members = append(g.groups[place].members, member)
}
