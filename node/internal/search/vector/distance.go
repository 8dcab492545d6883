package vector

import (
	"math"
	"slices"
)

// Metric is a measure of how far apart two vectors are.
type Metric uint8

// The metrics.
const (
	// Angular is one minus the cosine, which is taken as zero for a vector with no direction.
	Angular Metric = iota
	// Squared is the square of the Euclidean distance.
	Squared
	// Inner is one minus the inner product.
	Inner
)

// NewPoint is New for a vector that is compared by a Metric, and so may be all zeros.
func NewPoint(model string, numbers []float64) *Vector {
	if size := len(numbers); size <= MaxSize && !slices.ContainsFunc(numbers, func(n float64) bool { return n != 0 }) {
		return &Vector{space: space{model, size}, values: make([]float32, size), codes: make([]int8, size)}
	}
	return New(model, numbers)
}

func (b *block) distance(row int, q *Vector, m Metric) float64 {
	values, scale := rowOf(b.values, row, q.size), b.scales[row]
	switch {
	case m == Inner:
		return 1 - dot(values, q.values)*scale*q.scale
	case m == Squared:
		sum := 0.0
		for i, value := range values {
			apart := float64(value)*scale - float64(q.values[i])*q.scale // both products are exact
			sum += float64(apart * apart)                                // and the conversion keeps this one from being fused
		}
		return sum
	case b.lengths[row] == 0 || q.length == 0:
		return 1
	}
	const steps = 1e12 // rounding makes a vector's distance from itself zero
	return math.Round((1-b.cosine(row, q))*steps) / steps
}

// leastDistance returns a lower bound on a distance, given the two lengths and an upper bound on the cosine.
func (m Metric) leastDistance(a, b, mostCosine float64) float64 {
	switch m {
	case Inner:
		return 1 - mostCosine*a*b
	case Squared:
		return (a*a+b*b)*(1-arithmeticError) - 2*mostCosine*a*b
	default:
		return 1 - mostCosine
	}
}

// Distance measures from q to a slot's vector. It reports false if the slot has none of q's model and size.
func (x *Index) Distance(slot uint32, q *Vector, m Metric) (distance float64, ok bool) {
	b, row := x.locate(slot, q)
	if b == nil {
		return 0, false
	}
	return b.distance(row, q, m), true
}

// Closest is Search by a metric: it visits the slots whose distance from q is at most the reach, which visit may lower.
func (x *Index) Closest(q *Vector, m Metric, f Filter, reach float64, visit func(slot uint32, distance float64) (reach float64)) {
	matrix := x.spaces[q.space]
	if matrix == nil {
		return
	}
	var s scan
	for _, b := range matrix.blocks {
		for i, row := range s.multiply(b, f, q.codes, q.size) {
			most := float64(mostCosine(b.roundings[row], q.rounding, float32(s.productOf(i))))
			if m.leastDistance(b.lengths[row]*b.scales[row], q.length*q.scale, most) > reach {
				continue
			}
			if distance := b.distance(row, q, m); distance <= reach {
				reach = visit(b.slots[row], distance)
			}
		}
	}
}
