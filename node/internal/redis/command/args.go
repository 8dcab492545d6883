package command

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

// Redis's errors for arguments and numbers.
var (
	ErrSyntax     = op.Invalid("syntax error")
	ErrNotInteger = op.Invalid("value is not an integer or out of range")
	ErrNotFloat   = op.Invalid("value is not a valid float")
	ErrOverflow   = op.Invalid("increment or decrement would overflow")
	ErrNoSuchKey  = op.Invalid("no such key")
)

// Option returns a word in lower case, to be compared with the names of options.
func Option(word []byte) string {
	var lower [32]byte // longer than any option
	n := copy(lower[:], word)
	for i, c := range lower[:n] {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower[:n])
}

// Int reads an integer as Redis does: with no plus sign, space or leading zero.
func Int(word []byte) (int64, error) {
	var canonical [20]byte
	if len(word) <= len(canonical) {
		if n, err := strconv.ParseInt(string(word), 10, 64); err == nil && bytes.Equal(strconv.AppendInt(canonical[:0], n, 10), word) {
			return n, nil
		}
	}
	return 0, ErrNotInteger
}

// Float reads a double as Redis does: infinity is one, and NaN or what overflows is not.
func Float(word []byte) (float64, error) {
	text := strings.ToLower(string(word[:min(len(word), longDoubleBytes)]))
	if len(word) >= longDoubleBytes || !isFloat(text) {
		return 0, ErrNotFloat
	}
	if strings.Contains(text, "x") && !strings.Contains(text, "p") {
		text += "p0"
	}
	f, err := strconv.ParseFloat(text, 64)
	if mantissa, _, _ := strings.Cut(text, "e"); err != nil || f == 0 && !strings.Contains(text, "x") && strings.ContainsAny(mantissa, "123456789") {
		return 0, ErrNotFloat
	}
	return f, nil
}

// Timeout reads how many seconds a blocking command waits. Zero is for ever.
func Timeout(word []byte) (time.Duration, error) {
	exact := longDouble(word)
	if exact == nil {
		return 0, op.Invalid("timeout is not a float or out of range")
	}
	seconds, _ := exact.Float64()
	switch millis := math.Ceil(seconds * 1000); {
	case exact.Sign() > 0 && millis == 0: // too short for a double, which is not for ever
		return time.Millisecond, nil
	case millis < 0:
		return 0, op.Invalid("timeout is negative")
	case millis >= math.MaxInt64:
		return 0, op.Invalid("timeout is out of range")
	case millis == 0 || seconds > op.MaxTTL.Seconds():
		return op.Forever, nil
	default:
		return time.Duration(millis) * time.Millisecond, nil
	}
}

// TimeoutMillis is Timeout for a command that takes whole milliseconds.
func TimeoutMillis(word []byte) (time.Duration, error) {
	switch millis, err := Int(word); {
	case err != nil:
		return 0, op.Invalid("timeout is not an integer or out of range")
	case millis < 0:
		return 0, op.Invalid("timeout is negative")
	case millis == 0 || millis > op.MaxTTL.Milliseconds():
		return op.Forever, nil
	default:
		return time.Duration(millis) * time.Millisecond, nil
	}
}

// Add returns a+b, or ErrOverflow.
func Add(a, b int64) (int64, error) {
	if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		return 0, ErrOverflow
	}
	return a + b, nil
}

// Redis adds floats as x86 long doubles, which is why 0.1 and 0.2 make 0.3 there.
const (
	longDoubleBits   = 64
	longDoubleMaxExp = 16384
	longDoubleMinExp = -16444
	longDoubleBytes  = 5 << 10
)

// isFloat reports whether lower-case text has the shape of a decimal or hexadecimal number, or is infinity.
func isFloat(text string) bool {
	const decimal, longestExponent = "0123456789", 8
	if text = unsigned(text); text == "inf" || text == "infinity" {
		return true
	}
	digits, mark := decimal+".", "e"
	if rest, hex := strings.CutPrefix(text, "0x"); hex {
		text, digits, mark = rest, decimal+"abcdef.", "p"
	}
	mantissa, exponent, scaled := strings.Cut(text, mark)
	exponent = unsigned(exponent)
	return spelledWith(mantissa, digits) && (!scaled || spelledWith(exponent, decimal) && len(exponent) <= longestExponent)
}

func unsigned(text string) string {
	if text != "" && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func spelledWith(text, letters string) bool {
	return text != "" && strings.TrimLeft(text, letters) == ""
}

// AddFloats returns the sum of two numbers in text, as INCRBYFLOAT stores it.
func AddFloats(a, b []byte) ([]byte, error) {
	x, y := longDouble(a), longDouble(b)
	if x == nil || y == nil {
		return nil, ErrNotFloat
	}
	if x.IsInf() || y.IsInf() || x.Add(x, y).MantExp(nil) > longDoubleMaxExp {
		return nil, op.Invalid("increment would produce NaN or Infinity")
	}
	sum := strings.TrimSuffix(strings.TrimRight(x.Text('f', 17), "0"), ".")
	if sum == "-0" {
		sum = "0"
	}
	return []byte(sum), nil
}

// longDouble returns nil for what is not a number in range.
func longDouble(word []byte) *big.Float {
	if len(word) >= longDoubleBytes {
		return nil
	}
	text := strings.ToLower(string(word))
	if !isFloat(text) {
		return nil
	}
	f, _, err := big.ParseFloat(strings.TrimSuffix(text, "inity"), 0, longDoubleBits, big.ToNearestEven)
	if err != nil || f.MantExp(nil) > longDoubleMaxExp || f.MantExp(nil) < longDoubleMinExp {
		return nil
	}
	return f
}

// IntAtLeast reads an integer, and makes one complaint of whatever is wrong with it.
func IntAtLeast(word []byte, least int64, complaint string) (int64, error) {
	n, err := Int(word)
	if err != nil || n < least {
		return 0, op.Invalid("%s", complaint)
	}
	return n, nil
}

// PopCount reads how many elements to take, which may be none.
func PopCount(word []byte) (int64, error) {
	return IntAtLeast(word, 0, "value is out of range, must be positive")
}

// SignedCount reads a count whose sign has a meaning of its own, so that it must have an opposite.
func SignedCount(word []byte) (int64, error) {
	n, err := Int(word)
	if n == math.MinInt64 {
		return 0, op.Invalid("value is out of range, value must between %d and %d", int64(-math.MaxInt64), int64(math.MaxInt64))
	}
	return n, err
}

// RandomCount reads the count of HRANDFIELD or ZRANDMEMBER, and whether the command's one option follows it.
func RandomCount(words [][]byte, option string) (count int64, hasOption bool, err error) {
	count, err = SignedCount(words[0])
	switch hasOption = len(words) > 1; {
	case err != nil:
	case len(words) > 2 || hasOption && Option(words[1]) != option:
		err = ErrSyntax
	case hasOption && max(count, -count) > math.MaxInt64/2:
		err = op.Invalid("value is out of range")
	}
	return count, hasOption, err
}

// MultiPop reads the arguments of LMPOP or ZMPOP. It returns the end to pop from as an index into ends.
func MultiPop(args [][]byte, ends ...string) (keys [][]byte, end int, count int64, err error) {
	n, err := IntAtLeast(args[0], 1, "numkeys should be greater than 0")
	if err != nil {
		return nil, 0, 0, err
	}
	if n >= int64(len(args)-1) || !slices.Contains(ends, Option(args[1+n])) {
		return nil, 0, 0, ErrSyntax
	}
	count, options := 1, args[2+n:]
	if len(options) >= 2 && Option(options[0]) == "count" {
		count, err = IntAtLeast(options[1], 1, "count should be greater than 0")
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = ErrSyntax
	}
	return args[1 : 1+n], slices.Index(ends, Option(args[1+n])), count, err
}

// Ints reads two integers, such as the ends of a range.
func Ints(first, second []byte) (a, b int64, err error) {
	if a, err = Int(first); err == nil {
		b, err = Int(second)
	}
	return a, b, err
}

// Between returns the indexes from <= i < to that a range covers among size items.
// The range includes both its ends, and a negative one counts back from the last item.
func Between(start, stop, size int64) (from, to int64) {
	if start < 0 {
		start = max(start+size, 0)
	}
	if stop < 0 {
		stop += size
	}
	if stop = min(stop, size-1); start > stop {
		return 0, 0
	}
	return start, stop + 1
}
