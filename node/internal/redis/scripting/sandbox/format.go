package sandbox

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	directivePattern = regexp.MustCompile(`^([-+ #0]{0,5})([0-9]{0,2})(\.[0-9]{0,2})?`)
	quoted           = [256]string{'"': `\"`, '\\': `\\`, '\n': "\\\n", '\r': `\r`, 0: `\000`}
)

// directive is what stands between a % and its letter.
type directive struct{ flags, width, precision string }

// format is string.format, which follows C's printf.
func format(m *Machine) int {
	rest, out := m.Text(1), m.NewBuffer()
	for n := 2; ; {
		literal, after, found := strings.Cut(rest, "%")
		if out.Add(literal); !found {
			return m.Return(out.Value())
		}
		if strings.HasPrefix(after, "%") {
			out.Add("%")
			rest = after[1:]
			continue
		}
		if n > m.GetTop() {
			m.BadArg(n, "no value")
		}
		parts := directivePattern.FindStringSubmatch(after[:min(len(after), 16)])
		if rest = after[len(parts[0]):]; rest == "" || isDigit(rest[0]) {
			m.Fail("invalid format (width or precision too long)")
		}
		directive{parts[1], parts[2], parts[3]}.write(m, rest[0], n, out)
		rest, n = rest[1:], n+1
	}
}

func (d directive) write(m *Machine, verb byte, n int, out *Buffer) {
	switch verb {
	case 'd', 'i':
		out.Add(d.print('d', Truncate(m.Number(n))))
	case 'u':
		out.Add(d.print('d', Unsigned(m.Number(n))))
	case 'o', 'x', 'X':
		out.Add(d.print(verb, Unsigned(m.Number(n))))
	case 'e', 'E', 'f', 'g', 'G':
		if f := m.Number(n); math.IsInf(f, 0) || math.IsNaN(f) {
			d.pad(FormatNumber(f, 1), out)
		} else {
			d.precision = cmp.Or(d.precision, ".6")
			out.Add(d.print(verb, f))
		}
	case 'c':
		d.pad(string([]byte{byte(m.Int(n))}), out)
	case 's':
		text := m.Text(n)
		if d.precision != "" {
			most, _ := strconv.Atoi(d.precision[1:])
			text = text[:min(len(text), most)]
		}
		d.pad(text, out)
	case 'q':
		out.Add(`"`)
		out.AddEscaped(m.Text(n), &quoted)
		out.Add(`"`)
	default:
		m.Fail("invalid option '%%%c' to 'format'", verb)
	}
}

func (d directive) print(verb byte, value any) string {
	return fmt.Sprintf("%"+d.flags+d.width+d.precision+string(rune(verb)), value)
}

// pad counts bytes, where fmt would count characters.
func (d directive) pad(text string, out *Buffer) {
	width, _ := strconv.Atoi(d.width)
	first, second := strings.Repeat(" ", max(width-len(text), 0)), text
	if strings.Contains(d.flags, "-") {
		first, second = second, first
	}
	out.Add(first)
	out.Add(second)
}

// Unsigned is Truncate for an unsigned integer.
func Unsigned(f float64) uint64 {
	if f >= 1<<63 && f < 1<<64 {
		return uint64(f)
	}
	return uint64(Truncate(f))
}

// AddEscaped appends text, replacing each byte that has an escape.
func (b *Buffer) AddEscaped(text string, escapes *[256]string) {
	copied := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != "" {
			b.Add(text[copied:i])
			b.Add(escape)
			copied = i + 1
		}
	}
	b.Add(text[copied:])
}
