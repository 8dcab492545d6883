package aggregate

import (
	"math"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/ft"
)

// maxListWords bounds the words after a count, as in LOAD 2 a b.
const maxListWords = 3000

// words reads the arguments of a pipeline.
type words struct{ *ft.Arguments }

// property reads a name, whose @ may be left out.
func (w words) property() string { return strings.TrimPrefix(w.Text(), "@") }

// alias reads AS and a name if they come next, and otherwise returns the usual name.
func (w words) alias(usual string) string {
	if w.Skip("as") {
		return w.Text()
	}
	return usual
}

func (w words) count() int { return min(w.Integer(0, math.MaxInt), math.MaxInt32) }

// each reads a count, and calls read until it has taken that many words.
func (w words) each(read func()) {
	w.Within(func() {
		if len(w.Rest) > maxListWords {
			w.Fail(op.TooLarge("a count may be at most %d", maxListWords))
		}
		for w.More() {
			read()
		}
	})
}

// option reads an option that FT.SEARCH has too, and gives it to each request.
func (w words) option(requests ...*ft.Request) {
	word := w.Rest[0]
	name, values := w.NextOption(), w.Rest
	for _, request := range requests {
		if w.Err != nil {
			return
		}
		if w.Rest = values; !request.Option(w.Arguments, name) {
			w.refuse(word)
		}
	}
}

func (w words) refuse(word string) {
	if strings.EqualFold(word, "withcursor") {
		w.Fail(op.Invalid("WITHCURSOR is not supported: %s", noCursors))
	}
	w.Fail(op.Invalid("Unknown or unsupported argument `%.40s`", word))
}
