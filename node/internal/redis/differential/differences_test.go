//go:build real

package differential

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// deliberate is every reply in which Folkmoot means to differ from Redis. Each is in docs/redis.md.
var deliberate = []allowance{
	// The payload is Folkmoot's own, and a type has one encoding.
	{"dump object|encoding object|refcount", each(shapeOnly)},
	// The refusal of another payload goes on to name the way forward.
	{"restore", func(_ words, ours, _ *value) {
		ours.text = strings.Replace(ours.text, ". Only Folkmoot's own payloads can be restored; copy from Redis with folkmoot import", "", 1)
	}},
	// The limit on a value is another, and its error says how to raise it.
	{"setrange", func(_ words, ours, theirs *value) {
		const tooLong = "ERR string exceeds maximum allowed size"
		if strings.HasPrefix(ours.text, tooLong) && strings.HasPrefix(theirs.text, tooLong) {
			ours.text = theirs.text
		}
	}},
	// STOREDIST can differ in the last digits, so its results are kept to one key.
	{"zrange", nearDistances},
	// A score of -0 reads as 0. In Redis it does so only in a small sorted set.
	{"", signlessZero},
	// An error names a subcommand in capitals, however it was typed.
	{"", func(_ words, ours, theirs *value) {
		if strings.HasPrefix(ours.text, "ERR unknown subcommand or wrong number") && strings.EqualFold(ours.text, theirs.text) {
			ours.text = theirs.text
		}
	}},
	// Reads leave no mark on a key.
	{"object|idletime object|freq", func(_ words, ours, theirs *value) {
		if ours.failed() && (theirs.kind == ':' || strings.Contains(theirs.text, "LFU")) {
			*ours = *theirs
		}
	}},
	// There is no radix tree, and the fields of later features are left out.
	{"xinfo|stream", each(without("radix-tree-keys radix-tree-nodes idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added iids-duplicates nacked-count"))},
	// PFCOUNT does not write its result into the value.
	{"get", each(func(v *value) {
		if strings.HasPrefix(v.text, "HYLL") && len(v.text) >= 16 {
			v.text = v.text[:8] + v.text[16:]
		}
	})},
}

// deliberatelyUnsent is every command that is meant to have another effect than it has in Redis.
var deliberatelyUnsent = []func(words) bool{
	// An approximate trim goes by a count of entries, and in Redis by blocks that remember deleted ones.
	func(w words) bool { return w.has("MINID") && w.has("~") && !slices.Equal(w.after("~"), []string{"0"}) },
	func(w words) bool { return w.has("LIMIT") && w.has("~") && (w.has("ACKED") || w.has("DELREF")) },
	// String commands would see PFCOUNT's header, and damage that PFADD refuses sooner than Redis does.
	func(w words) bool { return w.isOneOf("pfadd pfmerge") && len(w) > 1 && !strings.HasPrefix(w[1], "p") },
	// See nearDistances.
	func(w words) bool {
		return w.has("STOREDIST") && (w[1] != "distances" && !slices.Equal(w.after("STOREDIST"), []string{"distances"}))
	},
	// A cursor cannot have a minus sign.
	func(w words) bool { return w.isOneOf("scan sscan hscan zscan") && w.has("-0") },
	// Redis overflows, and saturates a very negative number upwards.
	func(w words) bool {
		return w.isOneOf("bitfield") && w.has("SAT") && (w.has("-9223372036854775808") || w.has("-9223372036854775807"))
	},
	// Redis cuts the index to 32 bits, and so may set an element where it should refuse.
	func(w words) bool { return w.isOneOf("lset") && len(w) > 2 && len(w[2]) >= len("2147483648") },
}

func without(fields string) func(*value) {
	names := strings.Fields(fields)
	return func(v *value) {
		v.walk(func(v *value) {
			for i := len(v.items) - 2; i >= 0; i -= 2 {
				if slices.Contains(names, v.items[i].text) {
					v.items = slices.Delete(v.items, i, i+2)
				}
			}
		})
	}
}

func nearDistances(command words, ours, theirs *value) {
	if !command.has("distances") {
		return
	}
	walkBoth(ours, theirs, func(ours, theirs *value) {
		a, _ := strconv.ParseFloat(ours.text, 64)
		b, _ := strconv.ParseFloat(theirs.text, 64)
		if math.Abs(a-b) < b/1e9 {
			ours.text = theirs.text
		}
	})
}

func signlessZero(command words, ours, theirs *value) {
	if !strings.HasPrefix(strings.TrimPrefix(command.name(), "b"), "z") {
		return
	}
	walkBoth(ours, theirs, func(ours, theirs *value) {
		if strings.TrimPrefix(ours.text, "-") == "0" && strings.TrimPrefix(theirs.text, "-") == "0" {
			ours.text = theirs.text
		}
	})
}
