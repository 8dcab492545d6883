// Package vector finds the exact nearest neighbours of an embedding, under a filter.
//
// Each vector is kept twice: as its full values, and rounded to 8 bits. A search scans the
// rounded form with the processor's vector instructions, which gives an upper bound on
// each cosine. It reads the full values only where that bound is high enough to matter.
package vector

import (
	"math"

	"github.com/tphakala/simd/i8"
)

// MaxSize is the most numbers in a vector. It keeps the dot product of two rounded ones within 32 bits.
const MaxSize = 16384

// Vector is an embedding prepared for an Index, or as a query. It never changes.
type Vector struct {
	space
	values []float32
	length float64 // of values
	scale  float64 // the power of two by which values give the numbers that New had
	codes  []int8  // the direction, in multiples of step
	rounding
}

// space is a set of vectors that can be compared.
type space struct {
	model string
	size  int
}

// rounding says how a vector's codes stand for its direction u, a vector of length 1: u = step × codes + e, where |e| ≤ residual.
type rounding struct {
	step, residual float32
	tail           float32 // the length of the codes after the first headSize
}

// New prepares an embedding that the named model made, or that a caller gave if model is "".
// It returns nil for numbers that have no direction, that are not all finite, or that are more than MaxSize.
func New[F float32 | float64](model string, numbers []F) *Vector {
	var largest float64
	for _, n := range numbers {
		largest = max(largest, math.Abs(float64(n)))
	}
	if !(largest > 0 && largest <= math.MaxFloat64) || len(numbers) > MaxSize {
		return nil
	}
	// Scaling by a power of two loses nothing, and brings numbers of any magnitude into the range of a float32.
	_, exponent := math.Frexp(largest)
	half, rest := math.Ldexp(1, -exponent/2), math.Ldexp(1, exponent/2-exponent) // the whole factor could overflow
	v := &Vector{space: space{model, len(numbers)}, values: make([]float32, len(numbers))}
	for i, n := range numbers {
		v.values[i] = float32(float64(n) * half * rest)
	}
	v.length, v.scale = math.Sqrt(dot(v.values, v.values)), math.Ldexp(1, exponent)
	v.round(largest * half * rest)
	return v
}

// round sets the codes, given the greatest magnitude among the values, and measures what the rounding has lost.
func (v *Vector) round(largest float64) {
	v.codes, v.step = make([]int8, v.size), float32(largest/v.length/math.MaxInt8)
	step, squares := float64(v.step), 0.0
	perValue, perStep := 1/v.length, 1/step
	for i, value := range v.values {
		direction := float64(value) * perValue
		v.codes[i] = int8(math.RoundToEven(direction * perStep))
		lost := direction - step*float64(v.codes[i])
		squares += lost * lost
	}
	tail := v.codes[headSize(v.size):]
	v.tail = float32(math.Sqrt(float64(i8.DotProduct(tail, tail))))
	v.residual = float32(math.Sqrt(squares)) + arithmeticError
}

// arithmeticError exceeds all that floating-point arithmetic can lose in a bound or a cosine. A bound takes
// fewer than sixteen float32 operations on numbers below 4, and each loses at most 2^-23. A cosine loses far less.
const arithmeticError = 1.0 / (1 << 18)

// Model returns the name of the model that made the vector, or "".
func (v *Vector) Model() string { return v.model }

// Cosine compares two vectors. It reports false if they differ in model or size.
func (v *Vector) Cosine(other *Vector) (cosine float64, ok bool) {
	if v.space != other.space {
		return 0, false
	}
	return v.cosineTo(other.values, other.length), true
}

// mostCosine returns an upper bound on the cosine of two vectors, given the dot product of their codes.
//
// Write their directions as u = a + e and w = b + f, where a and b are the rounded forms. Then u·w = a·b + a·f + e·w.
// By the Cauchy–Schwarz inequality, a·f ≤ |a||f| ≤ (1 + |e|)|f|, and e·w ≤ |e|.
//
// An inner product and a Euclidean distance follow from the cosine and the two lengths, so this bounds those too.
func mostCosine(u, w rounding, codes float32) float32 {
	return u.step*w.step*codes + (1+u.residual)*w.residual + u.residual
}

// cosineTo returns the cosine with the full values of a vector of the same size.
func (v *Vector) cosineTo(values []float32, length float64) float64 {
	return max(-1, min(1, dot(v.values, values)/(v.length*length)))
}

// dot gives the same result on every processor: the product of two float32 values is exact
// as a float64, so it makes no difference whether the compiler fuses it with the addition.
func dot(a, b []float32) float64 {
	var s0, s1, s2, s3 float64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += float64(a[0]) * float64(b[0])
		s1 += float64(a[1]) * float64(b[1])
		s2 += float64(a[2]) * float64(b[2])
		s3 += float64(a[3]) * float64(b[3])
	}
	for i := range a {
		s0 += float64(a[i]) * float64(b[i])
	}
	return s0 + s1 + s2 + s3
}
