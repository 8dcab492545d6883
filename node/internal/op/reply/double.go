package reply

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"sync"
)

// String gives the text that Redis does, which reads back as the same number.
func (r Double) String() string {
	size, sign := math.Abs(float64(r)), ""
	if math.Signbit(float64(r)) {
		sign = "-"
	}
	switch {
	case math.IsNaN(size):
		return "nan"
	case math.IsInf(size, 0):
		return sign + "inf"
	case size <= 1<<62 && size == math.Trunc(size):
		return sign + strconv.FormatInt(int64(size), 10)
	}
	return sign + layOut(grisu2(size))
}

// layOut writes digits × 10^scale, with an exponent where Redis uses one.
func layOut(digits string, scale int) string {
	whole := len(digits) + scale // digits before the point
	exponent := whole - 1
	switch plain := scale < 0 && (scale > -7 || -4 < exponent && exponent < 4); {
	case 0 <= scale && scale <= 7:
		return digits + strings.Repeat("0", scale)
	case plain && whole > 0:
		return digits[:whole] + "." + digits[whole:]
	case plain:
		return "0." + strings.Repeat("0", -whole) + digits
	}
	mantissa := strings.TrimSuffix(digits[:1]+"."+digits[1:], ".")
	if exponent < 0 {
		return mantissa + "e" + strconv.Itoa(exponent)
	}
	return mantissa + "e+" + strconv.Itoa(exponent)
}

// grisu2 finds the digits of a positive number by Loitsch's algorithm of that
// name, as Redis does. Those of strconv are sometimes fewer, or end differently.
func grisu2(f float64) (digits string, scale int) {
	low, exact, high, exp := neighbourhood(f)
	power := powerFor(exp)
	low, exact, high = power.times(low)+1, power.times(exact), power.times(high)-1

	// In fixed point, take digits from high until what is left of it is within the margin.
	point := -(exp + power.exp + 64)
	margin, excess := high-low, high-exact
	n, rest, unit := high>>point, high&(1<<point-1), uint64(1)<<point
	scale = -power.decimal
	for rest <= margin && n%10*unit <= margin-rest {
		n, rest, unit, scale = n/10, rest+n%10*unit, unit*10, scale+1
	}
	for rest >= margin {
		rest, margin, excess, scale = rest*10, margin*10, excess*10, scale-1
		n, rest = n*10+rest>>point, rest&(unit-1)
	}
	for rest < excess && margin-rest >= unit && (rest+unit < excess || excess-rest > rest+unit-excess) {
		n, rest = n-1, rest+unit // closer to the exact value
	}
	return strconv.FormatUint(n, 10), scale
}

// neighbourhood returns f, and the points halfway to the doubles on either side, in units of 2^exp.
func neighbourhood(f float64) (low, exact, high uint64, exp int) {
	const hiddenBit, bias = 1 << 52, 1075
	mantissa, biased := math.Float64bits(f)%hiddenBit, int(math.Float64bits(f)/hiddenBit)
	if biased > 0 {
		mantissa += hiddenBit
	}
	shift := bits.LeadingZeros64(mantissa)
	exact, half := mantissa<<shift, uint64(1)<<(shift-1)
	low, high = exact-half, exact+half
	if mantissa == hiddenBit { // doubles are twice as dense below a power of two
		low += half / 2
	}
	return low, exact, high, max(biased, 1) - bias - shift
}

// powerOfTen is 10^decimal, rounded to mantissa × 2^exp.
type powerOfTen struct {
	mantissa     uint64
	exp, decimal int
}

// times returns the upper half of the product, rounded.
func (p powerOfTen) times(n uint64) uint64 {
	upper, lower := bits.Mul64(p.mantissa, n)
	return upper + lower>>63
}

const firstPower, lastPower, powerStep = -348, 340, 8

var powersOfTen = sync.OnceValue(func() (powers []powerOfTen) {
	for decimal := firstPower; decimal <= lastPower; decimal += powerStep {
		f, _ := new(big.Float).SetPrec(64).SetString("1e" + strconv.Itoa(decimal))
		exp := f.MantExp(nil) - 64
		mantissa, _ := f.SetMantExp(f, -exp).Uint64()
		powers = append(powers, powerOfTen{mantissa, exp, decimal})
	}
	return powers
})

// powerFor returns a power that leaves 32 to 60 bits of fraction in a number whose unit is 2^exp.
// Where two would do, the starting guess decides, so it is Redis's.
func powerFor(exp int) powerOfTen {
	powers := powersOfTen()
	for i := (int(float64(-exp-len(powers))*(math.Ln2/math.Ln10)) - firstPower) / powerStep; ; {
		switch fraction := -(exp + powers[i].exp + 64); {
		case fraction > 60:
			i++
		case fraction < 32:
			i--
		default:
			return powers[i]
		}
	}
}
