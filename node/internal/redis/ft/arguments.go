package ft

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
)

// Arguments reads a command's words in order. After its first error it has no more.
type Arguments struct {
	Rest   []string
	option string // the last that was read, which errors name
	Err    error
}

// NewArguments reads the words that follow a command or an option, which errors name.
func NewArguments(option string, args [][]byte) *Arguments {
	return &Arguments{Rest: textsOf(args), option: option}
}

func textsOf(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

// More reports whether any word is left.
func (a *Arguments) More() bool { return len(a.Rest) > 0 }

// Fail keeps the error, unless it is nil or not the first.
func (a *Arguments) Fail(err error) {
	if a.Err == nil && err != nil {
		a.Rest, a.Err = nil, err
	}
}

// Bad fails with a complaint about the last option.
func (a *Arguments) Bad(complaint string) {
	a.Fail(op.Invalid("Bad arguments for %s: %s", strings.ToUpper(a.option), complaint))
}

// peek returns the next word as an option, in lower case, or "".
func (a *Arguments) peek() string {
	if !a.More() {
		return ""
	}
	return command.Option([]byte(a.Rest[0]))
}

// NextOption is peek that also moves on.
func (a *Arguments) NextOption() string {
	a.option = a.peek()
	a.Text()
	return a.option
}

// Skip moves past the next word if it is that option.
func (a *Arguments) Skip(option string) bool { return a.peek() == option && a.NextOption() != "" }

// Text reads one word.
func (a *Arguments) Text() (text string) {
	if !a.More() {
		a.Bad("a value is missing")
		return ""
	}
	text, a.Rest = a.Rest[0], a.Rest[1:]
	return text
}

// choice reads one of some words, which are in capitals.
func (a *Arguments) choice(choices ...string) string {
	word := strings.ToUpper(a.Text())
	if !slices.Contains(choices, word) {
		a.Fail(op.Invalid("%s %.64s is not supported; use one of %s", strings.ToUpper(a.option), word, strings.Join(choices, ", ")))
	}
	return word
}

// Integer reads an integer within bounds.
func (a *Arguments) Integer(least, most int) int {
	n, err := command.Int([]byte(a.Text()))
	if err != nil || n < int64(least) || n > int64(most) {
		a.Fail(op.Invalid("Bad arguments for %s: it takes an integer from %d to %d", strings.ToUpper(a.option), least, most))
		return least
	}
	return int(n)
}

// Number reads a finite number that is not negative.
func (a *Arguments) Number() float64 {
	n, err := command.Float([]byte(a.Text()))
	if err != nil || n < 0 || math.IsInf(n, 0) {
		a.Bad("it takes a number that is not negative")
	}
	return n
}

// Counted reads a count, and that many words.
func (a *Arguments) Counted() (texts []string) {
	n := a.Integer(0, math.MaxInt32)
	if n > len(a.Rest) {
		a.Bad("fewer values follow than its count says")
		return nil
	}
	texts, a.Rest = a.Rest[:n], a.Rest[n:]
	return texts
}

// Within reads a count, and has read take exactly that many words.
func (a *Arguments) Within(read func()) {
	option, inner := a.option, a.Counted()
	after := a.Rest
	a.Rest = inner
	if read(); a.More() {
		a.option = option
		a.Bad(fmt.Sprintf("did not expect `%.40s`", a.Rest[0]))
	}
	if a.Err == nil {
		a.Rest = after
	}
}
