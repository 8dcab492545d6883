package jsondoc

import (
	"bytes"
	"math"
	"math/big"
	"strconv"

	"folkmoot/node/internal/op"
)

// Operation is arithmetic on two numbers.
type Operation struct {
	floats   func(a, b float64) float64
	integers func(a, b *big.Int) *big.Int // nil if the result is not an integer
}

// The operations.
var (
	Add      = Operation{func(a, b float64) float64 { return a + b }, func(a, b *big.Int) *big.Int { return a.Add(a, b) }}
	Multiply = Operation{func(a, b float64) float64 { return a * b }, func(a, b *big.Int) *big.Int { return a.Mul(a, b) }}
	Power    = Operation{math.Pow, func(a, b *big.Int) *big.Int {
		if b.Sign() < 0 {
			return nil
		}
		return a.Exp(a, b, nil)
	}}
)

// Apply is exact for two integers, and uses doubles for anything else.
func (o Operation) Apply(a, b Value) (Value, error) {
	f := o.floats(a.Float(), b.Float())
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, op.Invalid("result is not a number")
	}
	if a.Kind() == Integer && b.Kind() == Integer {
		if n := o.integers(a.integer(), b.integer()); n != nil {
			exact := n.Append(nil, 10)
			return exact, checkRange(exact)
		}
	}
	return formatFloat(f), nil
}

func (v Value) integer() *big.Int {
	n, _ := new(big.Int).SetString(string(v), 10)
	return n
}

// formatFloat spells a double as Redis's JSON does, so that it stays a Number: 3.0, 0.00001, 1e-6, 1e16.
func formatFloat(f float64) Value {
	if size := math.Abs(f); size != 0 && (size < 1e-5 || size >= 1e16) {
		digits, exponent, _ := bytes.Cut(strconv.AppendFloat(nil, f, 'e', -1, 64), []byte{'e'})
		n, _ := strconv.ParseInt(string(exponent), 10, 64)
		return strconv.AppendInt(append(digits, 'e'), n, 10)
	}
	text := strconv.AppendFloat(nil, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		text = append(text, ".0"...)
	}
	return text
}
