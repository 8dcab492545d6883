package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/ft/expr"
)

const maxSample = 1000

// A reducer makes one value of a group's rows.
type reducer struct {
	name   string
	inputs []string // properties
	// reduce gets the number of rows, and each input's values in them.
	reduce func(rows int, columns [][]expr.Value) expr.Value
}

// plainReducers take a property and nothing more. They get its values without NULLs, and with lists opened.
var plainReducers = map[string]func([]expr.Value) expr.Value{
	"count_distinct":    countDistinct,
	"count_distinctish": countDistinct,
	"tolist":            func(values []expr.Value) expr.Value { return expr.List(distinct(values)) },
	"sum":               func(values []expr.Value) expr.Value { return expr.Number(sum(numbers(values))) },
	"avg":               average,
	"stddev":            deviation,
	"min":               extreme(slices.MinFunc),
	"max":               extreme(slices.MaxFunc),
}

func parseReducer(w words) (r reducer) {
	function := strings.ToLower(w.Text())
	ofValues := func(reduce func([]expr.Value) expr.Value) {
		r.reduce = func(_ int, columns [][]expr.Value) expr.Value { return reduce(present(columns[0])) }
	}
	w.Within(func() {
		r.name = generatedName(function, w.Rest)
		if function != "count" {
			r.inputs = []string{w.property()}
		}
		switch plain := plainReducers[function]; {
		case plain != nil:
			ofValues(plain)
		case function == "count":
			r.reduce = func(rows int, _ [][]expr.Value) expr.Value { return expr.Number(float64(rows)) }
		case function == "quantile":
			ofValues(parseQuantile(w))
		case function == "random_sample":
			ofValues(parseSample(w))
		case function == "first_value":
			r.parseFirst(w)
		default:
			w.Fail(op.Invalid("Unknown or unsupported reducer `%.40s`", function))
		}
	})
	r.name = w.alias(r.name)
	return r
}

// generatedName is Redis's name for the result of a reducer with no AS.
func generatedName(function string, args []string) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = strings.ToLower(strings.TrimPrefix(arg, "@"))
	}
	return "__generated_alias" + function + strings.Join(names, ",")
}

// over returns the reducer's value for each group.
func (r reducer) over(rs *results, groups []group) ([]expr.Value, error) {
	whole, part := make([][]expr.Value, len(r.inputs)), make([][]expr.Value, len(r.inputs))
	for i, name := range r.inputs {
		var err error
		if whole[i], err = rs.column(name); err != nil {
			return nil, err
		}
	}
	reduced := make([]expr.Value, len(groups))
	for place, g := range groups {
		for i := range part {
			part[i] = part[i][:0]
			for _, member := range g.members {
				part[i] = append(part[i], rs.budget.Use(whole[i][member]))
			}
		}
		reduced[place] = r.reduce(len(g.members), part)
		rs.budget.Make(reduced[place].Size())
	}
	return reduced, nil
}

func present(column []expr.Value) (values []expr.Value) {
	for _, v := range column {
		if !v.IsNull() {
			values = append(values, v.Items()...)
		}
	}
	return values
}

func distinct(values []expr.Value) []expr.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(v expr.Value) bool {
		key := string(v.AppendKey(nil))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func countDistinct(values []expr.Value) expr.Value {
	return expr.Number(float64(len(distinct(values))))
}

func numbers(values []expr.Value) (found []float64) {
	for _, v := range values {
		if f, ok := v.Float(); ok {
			found = append(found, f)
		}
	}
	return found
}

func sum(terms []float64) (total float64) {
	for _, f := range terms {
		total += f
	}
	return total
}

func average(values []expr.Value) expr.Value {
	terms := numbers(values)
	if len(terms) == 0 {
		return expr.Null
	}
	return expr.Number(sum(terms) / float64(len(terms)))
}

// deviation is the standard deviation of a sample.
func deviation(values []expr.Value) expr.Value {
	terms := numbers(values)
	if len(terms) < 2 {
		return expr.Number(0)
	}
	mean := sum(terms) / float64(len(terms))
	for i, f := range terms {
		terms[i] = (f - mean) * (f - mean)
	}
	return expr.Number(math.Sqrt(sum(terms) / float64(len(terms)-1)))
}

func extreme(pick func([]expr.Value, func(a, b expr.Value) int) expr.Value) func([]expr.Value) expr.Value {
	return func(values []expr.Value) expr.Value {
		if len(values) == 0 {
			return expr.Null
		}
		for i, v := range values {
			values[i] = v.Numeric()
		}
		return pick(values, expr.Compare)
	}
}

// parseQuantile returns a reducer that finds the least value with that share of all at or below it.
func parseQuantile(w words) func([]expr.Value) expr.Value {
	share := w.Number()
	if share > 1 {
		w.Bad("a quantile is from 0 to 1")
	}
	return func(values []expr.Value) expr.Value {
		sorted := numbers(values)
		if len(sorted) == 0 {
			return expr.Null
		}
		slices.Sort(sorted)
		return expr.Number(sorted[max(int(math.Ceil(share*float64(len(sorted))))-1, 0)])
	}
}

func parseSample(w words) func([]expr.Value) expr.Value {
	size := w.Integer(0, maxSample)
	return func(values []expr.Value) expr.Value {
		rand.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		return expr.List(slices.Clone(values[:min(size, len(values))]))
	}
}

// parseFirst reads what follows FIRST_VALUE's property. With no BY, the rows keep their order.
func (r *reducer) parseFirst(w words) {
	var by order
	if w.Skip("by") {
		by = parseOrder(w)
		r.inputs = append(r.inputs, by.name)
	}
	r.reduce = func(rows int, columns [][]expr.Value) expr.Value {
		first := 0
		for i := 1; i < rows && len(columns) > 1; i++ {
			if by.compare(columns[1][i], columns[1][first]) < 0 {
				first = i
			}
		}
		if columns[0][first].Missing() {
			return expr.Null
		}
		return columns[0][first]
	}
}
