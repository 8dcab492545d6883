package ft

import (
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
)

// arguments reads a command's words in order. After its first error it has no more.
type arguments struct {
	rest   []string
	option string // the last that was read, which errors name
	err    error
}

func textsOf(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

func (a *arguments) more() bool { return len(a.rest) > 0 }

func (a *arguments) fail(err error) {
	if a.err == nil && err != nil {
		a.rest, a.err = nil, err
	}
}

func (a *arguments) bad(complaint string) {
	a.fail(op.Invalid("Bad arguments for %s: %s", strings.ToUpper(a.option), complaint))
}

// peek returns the next word as an option, in lower case, or "".
func (a *arguments) peek() string {
	if !a.more() {
		return ""
	}
	return command.Option([]byte(a.rest[0]))
}

// nextOption is peek that also moves on.
func (a *arguments) nextOption() string {
	a.option = a.peek()
	a.text()
	return a.option
}

// skip moves past the next word if it is that option.
func (a *arguments) skip(option string) bool { return a.peek() == option && a.nextOption() != "" }

func (a *arguments) text() (text string) {
	if !a.more() {
		a.bad("a value is missing")
		return ""
	}
	text, a.rest = a.rest[0], a.rest[1:]
	return text
}

// choice reads one of some words, which are in capitals.
func (a *arguments) choice(choices ...string) string {
	word := strings.ToUpper(a.text())
	if !slices.Contains(choices, word) {
		a.fail(op.Invalid("%s %.64s is not supported; use one of %s", strings.ToUpper(a.option), word, strings.Join(choices, ", ")))
	}
	return word
}

func (a *arguments) integer(least, most int) int {
	n, err := command.Int([]byte(a.text()))
	if err != nil || n < int64(least) || n > int64(most) {
		a.fail(op.Invalid("Bad arguments for %s: it takes an integer from %d to %d", strings.ToUpper(a.option), least, most))
		return least
	}
	return int(n)
}

// number reads a finite number that is not negative.
func (a *arguments) number() float64 {
	n, err := command.Float([]byte(a.text()))
	if err != nil || n < 0 || math.IsInf(n, 0) {
		a.bad("it takes a number that is not negative")
	}
	return n
}

// counted reads a count, and that many words.
func (a *arguments) counted() (texts []string) {
	n := a.integer(0, math.MaxInt32)
	if n > len(a.rest) {
		a.bad("fewer values follow than its count says")
		return nil
	}
	texts, a.rest = a.rest[:n], a.rest[n:]
	return texts
}
