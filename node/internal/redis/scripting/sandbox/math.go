package sandbox

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

var mathLibrary = Library{
	"pi": lua.LNumber(math.Pi), "huge": lua.LNumber(math.Inf(1)),

	"abs": unary(math.Abs), "ceil": unary(math.Ceil), "floor": unary(math.Floor), "sqrt": unary(math.Sqrt),
	"exp": unary(math.Exp), "log": unary(math.Log), "log10": unary(math.Log10),
	"sin": unary(math.Sin), "cos": unary(math.Cos), "tan": unary(math.Tan),
	"asin": unary(math.Asin), "acos": unary(math.Acos), "atan": unary(math.Atan),
	"sinh": unary(math.Sinh), "cosh": unary(math.Cosh), "tanh": unary(math.Tanh),
	"deg": unary(func(x float64) float64 { return x / (math.Pi / 180) }),
	"rad": unary(func(x float64) float64 { return x * (math.Pi / 180) }),

	"atan2": binary(math.Atan2), "pow": binary(math.Pow), "fmod": binary(math.Mod), "mod": binary(math.Mod),
	"max": fold(math.Max), "min": fold(math.Min),

	"ldexp": func(m *Machine) int { return m.Return(lua.LNumber(math.Ldexp(m.Number(1), m.Int(2)))) },
	"frexp": func(m *Machine) int {
		fraction, exponent := math.Frexp(m.Number(1))
		return m.Return(lua.LNumber(fraction), lua.LNumber(exponent))
	},
	"modf": func(m *Machine) int {
		whole, fraction := math.Modf(m.Number(1))
		return m.Return(lua.LNumber(whole), lua.LNumber(fraction))
	},
	"random": random,
	"randomseed": func(m *Machine) int {
		m.random = uint64(uint32(Truncate(m.Number(1))))<<16 | 0x330E
		return 0
	},
}

func unary(f func(float64) float64) Func {
	return func(m *Machine) int { return m.Return(lua.LNumber(f(m.Number(1)))) }
}

func binary(f func(a, b float64) float64) Func {
	return func(m *Machine) int { return m.Return(lua.LNumber(f(m.Number(1), m.Number(2)))) }
}

func fold(f func(a, b float64) float64) Func {
	return func(m *Machine) int {
		result := m.Number(1)
		for n := 2; n <= m.GetTop(); n++ {
			result = f(result, m.Number(n))
		}
		return m.Return(lua.LNumber(result))
	}
}

// random is POSIX's lrand48, so that a seed gives the numbers that it gives in Redis.
func random(m *Machine) int {
	m.random = (m.random*0x5DEECE66D + 0xB) & (1<<48 - 1)
	fraction := float64(m.random>>17%math.MaxInt32) / math.MaxInt32
	low, n := 1, m.GetTop()
	switch n {
	case 0:
		return m.Return(lua.LNumber(fraction))
	case 1:
	case 2:
		low = m.Int(1)
	default:
		m.Fail("wrong number of arguments")
	}
	high := m.Int(n)
	if low > high {
		m.BadArg(n, "interval is empty")
	}
	return m.Return(lua.LNumber(math.Floor(fraction*float64(high-low+1)) + float64(low)))
}
