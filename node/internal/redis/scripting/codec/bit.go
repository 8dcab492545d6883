package codec

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

// Bit is LuaBitOp, which works on signed 32-bit integers.
var Bit = sandbox.Library{
	"tobit": bitwise(func(a uint32) uint32 { return a }),
	"bnot":  bitwise(func(a uint32) uint32 { return ^a }),
	"bswap": bitwise(bits.ReverseBytes32),

	"band": combine(func(a, b uint32) uint32 { return a & b }),
	"bor":  combine(func(a, b uint32) uint32 { return a | b }),
	"bxor": combine(func(a, b uint32) uint32 { return a ^ b }),

	"lshift":  shift(func(a uint32, n int) uint32 { return a << n }),
	"rshift":  shift(func(a uint32, n int) uint32 { return a >> n }),
	"arshift": shift(func(a uint32, n int) uint32 { return uint32(int32(a) >> n) }),
	"rol":     shift(bits.RotateLeft32),
	"ror":     shift(func(a uint32, n int) uint32 { return bits.RotateLeft32(a, -n) }),

	"tohex": toHex,
}

// bitsOf rounds argument n to its low 32 bits: the sum has them at the end of its mantissa.
func bitsOf(m *machine, n int) uint32 { return uint32(math.Float64bits(m.Number(n) + (1<<52 + 1<<51))) }

func bitwise(f func(uint32) uint32) sandbox.Func {
	return func(m *machine) int { return m.Return(lua.LNumber(int32(f(bitsOf(m, 1))))) }
}

func combine(f func(a, b uint32) uint32) sandbox.Func {
	return func(m *machine) int {
		result := bitsOf(m, 1)
		for n := 2; n <= m.GetTop(); n++ {
			result = f(result, bitsOf(m, n))
		}
		return m.Return(lua.LNumber(int32(result)))
	}
}

func shift(f func(uint32, int) uint32) sandbox.Func {
	return func(m *machine) int { return m.Return(lua.LNumber(int32(f(bitsOf(m, 1), int(bitsOf(m, 2)%32))))) }
}

// toHex writes capitals if its number of digits is negative.
func toHex(m *machine) int {
	text, digits := fmt.Sprintf("%08x", bitsOf(m, 1)), m.IntOr(2, 8)
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return m.Return(lua.LString(text[8-min(digits, 8):]))
}
