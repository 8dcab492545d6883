package zsets

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/table"
)

// end is the end of a set that a command starts from.
type end uint8

const (
	lowest end = iota
	highest
)

// ranks are those with from <= rank < to. Every kind of range comes down to these.
type ranks struct{ from, to int }

func (r ranks) size() int { return max(r.to-r.from, 0) }

// limit skips offset ranks at one end, and keeps count of the rest, or all if that is negative.
func (r ranks) limit(from end, offset, count int64) ranks {
	rest := int64(r.size()) - offset
	if offset < 0 || rest <= 0 {
		return ranks{}
	}
	if count < 0 || count > rest {
		count = rest
	}
	if from == highest {
		offset = rest - count
	}
	return ranks{r.from + int(offset), r.from + int(offset+count)}
}

// interval is two bounds that a client gave.
type interval interface {
	// locate finds the ranks between the bounds, for a command that starts from that end.
	locate(s Set, from end) ranks
}

// axis is what an interval's bounds measure.
type axis uint8

const (
	rankAxis axis = iota
	scoreAxis
	lexAxis
)

func (a axis) parse(low, high []byte) (interval, error) {
	switch a {
	case scoreAxis:
		from, fromErr := parseScoreBound(low, lowest)
		to, toErr := parseScoreBound(high, highest)
		return scoreInterval{from, to}, cmp.Or(fromErr, toErr)
	case lexAxis:
		from, fromErr := parseLexBound(low, lowest)
		to, toErr := parseLexBound(high, highest)
		return lexInterval{from, to}, cmp.Or(fromErr, toErr)
	default:
		start, stop, err := command.Ints(low, high)
		return rankInterval{start, stop}, err
	}
}

// rankInterval includes both its ranks. A negative one counts from the far end.
type rankInterval struct{ start, stop int64 }

func (i rankInterval) locate(s Set, from end) ranks {
	size := s.size()
	start, stop := command.Between(i.start, i.stop, int64(size))
	return ranks{0, size}.limit(from, start, stop-start)
}

// scoreInterval is a span of the names of elements in score order.
type scoreInterval table.Span

func (i scoreInterval) locate(s Set, _ end) ranks { return ranks{s.before(i.From), s.before(i.To)} }

// parseScoreBound returns the name at which the interval starts or ends.
func parseScoreBound(word []byte, side end) (string, error) {
	word, exclusive := bytes.CutPrefix(word, []byte("("))
	score, ok := lenientFloat(word)
	if !ok {
		return "", op.Invalid("min or max is not a float")
	}
	tied := table.Prefix(scorePrefix(score))
	if exclusive == (side == lowest) {
		return tied.To, nil
	}
	return tied.From, nil
}

// lenientFloat also takes what Redis allows only in a bound: nothing, leading space, and overflow.
func lenientFloat(word []byte) (float64, bool) {
	number := bytes.TrimLeft(word, " \t\n\v\f\r")
	if f, err := command.Float(number); err == nil || len(word) == 0 {
		return f, true
	}
	f, err := strconv.ParseFloat(string(number), 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !math.IsNaN(f) && !bytes.ContainsRune(number, '_')
}

// lexBound is the cut just before a member, or the one after them all.
type lexBound struct {
	member   string
	afterAll bool
}

func (b lexBound) follows(e Entry) bool { return b.afterAll || e.Member < b.member }

func parseLexBound(word []byte, side end) (lexBound, error) {
	switch text := string(word); {
	case text == "-" || text == "+":
		return lexBound{afterAll: text == "+"}, nil
	case text == "" || text[0] != '(' && text[0] != '[':
		return lexBound{}, op.Invalid("min or max not valid string range item")
	case (text[0] == '(') == (side == lowest):
		return lexBound{member: text[1:] + "\x00"}, nil
	default:
		return lexBound{member: text[1:]}, nil
	}
}

type lexInterval struct{ from, to lexBound }

func (i lexInterval) locate(s Set, from end) ranks {
	size := s.size()
	if size == 0 {
		return ranks{}
	}
	first, last := s.at(0), s.at(size-1)
	if i.from.follows(last) || !i.to.follows(first) {
		return ranks{}
	}
	if first.Score != last.Score {
		return i.walk(s, size, from)
	}
	r := ranks{s.before(Entry{i.from.member, first.Score}.name()), size}
	if !i.to.afterAll {
		r.to = s.before(Entry{i.to.member, first.Score}.name())
	}
	return r
}

// walk serves a set whose scores differ, so that its names are in no order. Redis leaves the
// answer open; for a small set it is the run from the first name past one bound to the first past the other.
func (i lexInterval) walk(s Set, size int, from end) ranks {
	elements := s.elements.Ascend(inOrder)
	if from == highest {
		elements = s.elements.Descend(inOrder)
	}
	var skipped, taken int64
	for e := range entriesOf(elements) {
		early, late := i.from.follows(e), !i.to.follows(e)
		if from == highest {
			early, late = late, early
		}
		if early && taken == 0 {
			skipped++
			continue
		}
		if late {
			break
		}
		taken++
	}
	return ranks{0, size}.limit(from, skipped, taken)
}
