package aggregate

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/redis/ft/expr"
)

// An order is a property to sort by.
type order struct {
	name       string
	descending bool
}

func parseOrder(w words) order {
	o := order{name: w.property()}
	o.descending = !w.Skip("asc") && w.Skip("desc")
	return o
}

// compare puts NULL last in either direction.
func (o order) compare(a, b expr.Value) int {
	if o.descending || a.IsNull() || b.IsNull() {
		return expr.Compare(b, a)
	}
	return expr.Compare(a, b)
}

// parseSort puts the sort before a LIMIT that it directly follows, as Redis does.
func (p *pipeline) parseSort(w words) {
	var orders []order
	w.each(func() { orders = append(orders, parseOrder(w)) })
	place := len(p.steps)
	if p.last == "limit" {
		place--
	}
	p.steps = slices.Insert(p.steps, place, func(rs *results) error { return rs.sort(orders) })
	if w.Skip("max") {
		if most := w.count(); most > 0 {
			p.limit(0, most)
		}
	}
	w.Skip("withcount") // The total is always exact.
}

// sort keeps the order of rows that are equal.
func (rs *results) sort(orders []order) error {
	rs.budget.Make(len(orders) * len(rs.rows) * expr.ValueBytes)
	columns := make([][]expr.Value, len(orders))
	for i, o := range orders {
		var err error
		if columns[i], err = rs.column(o.name); err != nil {
			return err
		}
	}
	places := make([]int, len(rs.rows))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int {
		for i, o := range orders {
			if sign := o.compare(rs.budget.Use(columns[i][a]), columns[i][b]); sign != 0 {
				return sign
			}
		}
		return cmp.Compare(a, b)
	})
	sorted := make([]row, len(places))
	for i, place := range places {
		sorted[i] = rs.rows[place]
	}
	rs.rows = sorted
	return nil
}
