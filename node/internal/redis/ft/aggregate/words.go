package aggregate

import (
	"math"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/ft"
)

// maxListWords bounds the words after a count, as in LOAD 2 a b.
const maxListWords = 3000

// words reads a command's arguments. It keeps the first error, and has no more words after it.
type words struct {
	rest   [][]byte
	clause string // the latest keyword, which errors name
	err    error
}

func (w *words) more() bool { return len(w.rest) > 0 }

func (w *words) check(err error) {
	if w.err == nil && err != nil {
		w.err, w.rest = err, nil
	}
}

func (w *words) fail(format string, args ...any) {
	w.check(op.Invalid("Bad arguments for %s: "+format, append([]any{strings.ToUpper(w.clause)}, args...)...))
}

// accept takes the next word if it is that keyword.
func (w *words) accept(keyword string) bool {
	found := w.more() && command.Option(w.rest[0]) == keyword
	if found {
		w.clause, w.rest = keyword, w.rest[1:]
	}
	return found
}

func (w *words) expect(keyword string) {
	if !w.accept(keyword) {
		w.fail("expected %s", strings.ToUpper(keyword))
	}
}

func (w *words) next() (word string) {
	if !w.more() {
		w.fail("an argument is missing")
		return ""
	}
	word, w.rest = string(w.rest[0]), w.rest[1:]
	return word
}

// property takes a name, whose @ may be left out.
func (w *words) property() string { return strings.TrimPrefix(w.next(), "@") }

// alias takes AS and a name if they come next, and otherwise returns the usual name.
func (w *words) alias(usual string) string {
	if w.accept("as") {
		return w.next()
	}
	return usual
}

func (w *words) count() int {
	n, err := command.Int([]byte(w.next()))
	if err != nil || n < 0 {
		w.fail("expected a whole number that is not negative")
		return 0
	}
	return int(min(n, math.MaxInt32))
}

func (w *words) number() float64 {
	f, err := command.Float([]byte(w.next()))
	if err != nil {
		w.fail("expected a number")
	}
	return f
}

// counted takes a count, and has read take exactly that many words.
func (w *words) counted(read func()) {
	n, clause := w.count(), w.clause
	if n > min(len(w.rest), maxListWords) {
		w.fail("the count is more than the words that follow, or than %d", maxListWords)
		return
	}
	after := w.rest[n:]
	w.rest = w.rest[:n]
	if read(); w.more() {
		w.clause = clause
		w.fail("did not expect `%.40s`", w.rest[0])
	}
	if w.err == nil {
		w.rest = after
	}
}

// each is counted for a list: it calls read until the words are used up.
func (w *words) each(read func()) {
	w.counted(func() {
		for w.more() {
			read()
		}
	})
}

// option takes an option that FT.SEARCH has too, and gives it to each request.
func (w *words) option(requests ...*ft.Request) {
	var used int
	for _, request := range requests {
		var err error
		if used, err = request.Option(w.rest); err != nil {
			w.check(err)
			return
		}
	}
	switch {
	case used > 0:
		w.rest = w.rest[used:]
	case w.accept("withcursor"):
		w.check(op.Invalid("WITHCURSOR is not supported: %s", noCursors))
	default:
		w.unknown()
	}
}

func (w *words) unknown() { w.check(op.Invalid("Unknown or unsupported argument `%.40s`", w.rest[0])) }
