//go:build real

package differential

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// allowance rewrites two replies so that they agree in one respect.
type allowance struct {
	commands string // empty for all
	apply    func(command words, ours, theirs *value)
}

// undefined is what two runs of Redis itself need not agree on.
var undefined = []allowance{
	{"keys smembers sinter sunion sdiff hkeys hvals", each(sortBy(1))},
	{"hgetall", each(sortBy(2))},
	{"scan sscan hscan zscan", scanned},
	{"zscan", sameScores},
	{"randomkey spop srandmember hrandfield zrandmember", each(shapeOnly)},
	{"ttl expiretime httl hexpiretime", within(60)},
	{"pttl pexpiretime hpttl hpexpiretime", within(60_000)},
	{"xpending xinfo|consumers xinfo|stream", each(hideStreamTimes)},
	{"xreadgroup", each(sortClaimed)},
	{"", each(hideClockIDs)},
}

func reconcile(command words, ours, theirs *value) {
	for _, a := range slices.Concat(deliberate, undefined) {
		if a.commands == "" || command.isOneOf(a.commands) {
			a.apply(command, ours, theirs)
		}
	}
}

func (w words) isOneOf(names string) bool { return slices.Contains(strings.Fields(names), w.name()) }

func (w words) has(option string) bool {
	return slices.ContainsFunc(w[1:], func(word string) bool { return strings.EqualFold(word, option) })
}

// after returns the words that follow any of the options.
func (w words) after(options ...string) (found []string) {
	for i := 2; i < len(w); i++ {
		if slices.Contains(options, strings.ToUpper(w[i-1])) {
			found = append(found, w[i])
		}
	}
	return found
}

func (w words) at(i int) []string { return w[min(i, len(w)):min(i+1, len(w))] }

// each applies a rewrite to both replies, unless they are errors.
func each(rewrite func(*value)) func(words, *value, *value) {
	return func(_ words, ours, theirs *value) {
		if !ours.failed() && !theirs.failed() {
			rewrite(ours)
			rewrite(theirs)
		}
	}
}

func sortBy(width int) func(*value) {
	return func(v *value) {
		groups := slices.Collect(slices.Chunk(slices.Clone(v.items), width))
		slices.SortFunc(groups, func(a, b []*value) int { return strings.Compare(a[0].String(), b[0].String()) })
		copy(v.items, slices.Concat(groups...))
	}
}

func shapeOnly(v *value) {
	v.walk(func(v *value) {
		if v.text != null {
			v.text = ""
		}
	})
}

// scanned compares what was found only when both servers went from start to end in one call.
func scanned(command words, ours, theirs *value) {
	if len(ours.items) != 2 || len(theirs.items) != 2 {
		return
	}
	whole := ours.items[0].text == "0" && theirs.items[0].text == "0"
	cursor, width := command.at(2), 1
	if command.name() == "scan" {
		cursor = command.at(1)
	} else if command.name() != "sscan" && !command.has("NOVALUES") {
		width = 2
	}
	for _, v := range []*value{ours, theirs} {
		if sortBy(width)(v.items[1]); !whole || cursor[0] != "0" {
			v.items[0].text, v.items[1].items = "", nil
		}
	}
}

// sameScores allows for the digits of a score, which in ZSCAN hang on how Redis stores the set.
func sameScores(_ words, ours, theirs *value) {
	if len(ours.items) != 2 || len(theirs.items) != 2 {
		return
	}
	a, b := ours.items[1].items, theirs.items[1].items
	for i := 1; i < min(len(a), len(b)); i += 2 {
		x, err := strconv.ParseFloat(a[i].text, 64)
		if y, _ := strconv.ParseFloat(b[i].text, 64); err == nil && x == y {
			a[i].text = b[i].text
		}
	}
}

func within(slack float64) func(words, *value, *value) {
	return func(_ words, ours, theirs *value) {
		walkBoth(ours, theirs, func(ours, theirs *value) {
			a, _ := strconv.ParseFloat(ours.text, 64)
			b, _ := strconv.ParseFloat(theirs.text, 64)
			if a > 0 && b > 0 && math.Abs(a-b) <= max(slack, a/1e15) {
				ours.text = theirs.text
			}
		})
	}
}

func hideStreamTimes(v *value) {
	v.walk(func(v *value) {
		for i, item := range v.items {
			named := i > 0 && slices.Contains([]string{"idle", "inactive", "seen-time", "active-time"}, v.items[i-1].text)
			ofPendingEntry := i == len(v.items)-2 && streamID.MatchString(v.items[0].text) && v.items[i+1].kind == ':'
			if item.kind == ':' && item.text != "-1" && (named || ofPendingEntry) {
				item.text = "(time)"
			}
		}
	})
}

// sortClaimed orders by id the entries that CLAIM gives by their idle times, and hides those.
func sortClaimed(v *value) {
	v.walk(func(v *value) {
		if len(v.items) > 0 && len(v.items[0].items) == 4 {
			for _, entry := range v.items {
				entry.items[2].text = "(time)"
			}
			sortBy(1)(v)
		}
	})
}

var (
	streamID = regexp.MustCompile(`^\d+-\d+$`)
	clockID  = regexp.MustCompile(`^\d{13}-\d+$`)
)

func hideClockIDs(v *value) {
	v.walk(func(v *value) {
		if clockID.MatchString(v.text) {
			v.text = "0000000000000-0"
		}
	})
}

// relays is false where a map would pass through a Lua table, which has no order.
func relays(script string, w words) bool {
	givesMap := w.isOneOf("lcs xread xreadgroup xinfo|stream xinfo|groups xinfo|consumers")
	return w.name() != "eval" && (!givesMap || !strings.Contains(script, "setresp"))
}

// neverSent is true of a command that would cost Redis dearly, or whose effect hangs on timing or chance.
func neverSent(w words) bool {
	anyNumber := func(among []string, is func(int64) bool) bool {
		return slices.ContainsFunc(among, func(word string) bool {
			n, err := strconv.ParseInt(word, 10, 64)
			return err == nil && is(n)
		})
	}
	// Templates give spans of time in round numbers that lie far apart.
	racy := func(n int64) bool { return n > 0 && n%100_000 != 0 && n < 9e18 }
	before := func(limit int64) func(int64) bool { return func(n int64) bool { return n > 0 && n < limit } }
	switch {
	case slices.ContainsFunc(deliberatelyUnsent, func(is func(words) bool) bool { return is(w) }):
		return true
	case w.isOneOf("setbit setrange bitfield"):
		return anyNumber(w, func(n int64) bool { return n > 100_000 && n < 1<<32 })
	case w.isOneOf("srandmember hrandfield zrandmember"):
		return anyNumber(w, func(n int64) bool { return n < -1000 && n != math.MinInt64 })
	case w.isOneOf("hexpire hpexpire"): // two spans that are equal would compare by the time between the commands
		return anyNumber(w.at(2), racy) || w.has("GT") || w.has("LT")
	case w.isOneOf("expire pexpire setex psetex restore"):
		return anyNumber(w.at(2), racy)
	case w.isOneOf("set") && w.has("GET") && slices.ContainsFunc(w.after("IFDEQ", "IFDNE"), func(d string) bool { return len(d) != 16 }):
		return true // Redis answers twice
	case w.isOneOf("msetex") && (anyNumber(w.after("EXAT"), before(4e9)) || anyNumber(w.after("PXAT"), before(4e12))):
		return true // Redis stores keys that have expired, and counts them for a while
	case w.isOneOf("set getex xpending hgetex hsetex msetex"):
		return anyNumber(w.after("EX", "PX", "IDLE"), racy)
	case w.isOneOf("xreadgroup"):
		return anyNumber(w.after("CLAIM"), racy) || w.has("CLAIM") && w.has("COUNT")
	case w.isOneOf("xclaim xautoclaim"):
		return anyNumber(w.at(4), racy) || anyNumber(w.after("COUNT"), func(n int64) bool { return n > 100_000 && n < 9e18 })
	case w.isOneOf("sort sort_ro"): // a set has no order of its own, and ties in text have none either
		byNothing := slices.ContainsFunc(w.after("BY"), func(pattern string) bool { return !strings.Contains(pattern, "*") })
		return byNothing && w[1] != "ordered" || w.has("BY") && w.has("ALPHA") && (w[1] != "ordered" || w.has("LIMIT"))
	}
	return false
}
