package expr

import "math"

// How tightly operators bind. A negation binds between && and a comparison.
const (
	orLevel = iota + 1
	andLevel
	comparisonLevel
	sumLevel
	productLevel
	powerLevel
)

type operator struct {
	level int
	join  func(left, right node) node
}

var operators = map[string]operator{
	"||": {orLevel, func(a, b node) node {
		return func(s scope) Value { return flag(a.eval(s).True() || b.eval(s).True()) }
	}},
	"&&": {andLevel, func(a, b node) node {
		return func(s scope) Value { return flag(a.eval(s).True() && b.eval(s).True()) }
	}},
	"==": comparison(func(order int, alike bool) bool { return alike && order == 0 }),
	"!=": comparison(func(order int, alike bool) bool { return !alike || order != 0 }),
	"<":  comparison(func(order int, alike bool) bool { return alike && order < 0 }),
	"<=": comparison(func(order int, alike bool) bool { return alike && order <= 0 }),
	">":  comparison(func(order int, alike bool) bool { return alike && order > 0 }),
	">=": comparison(func(order int, alike bool) bool { return alike && order >= 0 }),
	"+":  arithmetic(sumLevel, func(x, y float64) float64 { return x + y }),
	"-":  arithmetic(sumLevel, func(x, y float64) float64 { return x - y }),
	"*":  arithmetic(productLevel, func(x, y float64) float64 { return x * y }),
	"/":  arithmetic(productLevel, func(x, y float64) float64 { return x / y }),
	"%":  arithmetic(productLevel, math.Mod),
	"^":  arithmetic(powerLevel, math.Pow),
}

// comparison compares a text with a number as the number that it spells. Other values of
// two kinds are not alike, so that a row with no age is neither under 20 nor over it.
func comparison(holds func(order int, alike bool) bool) operator {
	return operator{comparisonLevel, func(left, right node) node {
		return func(s scope) Value {
			a, b := left.eval(s), right.eval(s)
			if a.kind == number || b.kind == number {
				a, b = a.Numeric(), b.Numeric()
			}
			return flag(holds(Compare(a, b), max(a.kind, null) == max(b.kind, null)))
		}
	}}
}

func arithmetic(level int, compute func(x, y float64) float64) operator {
	return operator{level, func(left, right node) node {
		return func(s scope) Value {
			x, xOK := left.eval(s).Float()
			y, yOK := right.eval(s).Float()
			if !xOK || !yOK {
				return Null
			}
			return Number(compute(x, y))
		}
	}}
}
