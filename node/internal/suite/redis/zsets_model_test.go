package redis_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// zsetModel is a sorted set done the slow and obvious way. Its methods return a command and the reply due.
type zsetModel struct {
	*rand.Rand
	key    string
	scores map[string]float64
	choice []float64 // of scores
}

func TestBulkRanksAndRangesAgreeWithAModel(t *testing.T) {
	t.Parallel()
	c, random := dial(t, nodetest.Start(t)), rand.New(rand.NewPCG(7, 9))
	mixed := &zsetModel{random, "mixed", map[string]float64{}, []float64{math.Inf(-1), -1e300, -2, -1.5, 0, 5e-324, 1, 1.5, 255, 256, math.Inf(1)}}
	tied := &zsetModel{random, "tied", map[string]float64{}, []float64{-3}}
	steps := []func() (string, string){mixed.byScore, mixed.byScore, tied.byName, tied.byName}
	for _, m := range []*zsetModel{mixed, tied} {
		steps = append(steps, m.add, m.add, m.add, m.add, m.rank, m.byRank, m.pop)
	}
	for range 40 {
		var commands, replies []string
		for range 150 {
			command, reply := steps[random.IntN(len(steps))]()
			commands, replies = append(commands, command), append(replies, reply)
		}
		c.Send(strings.Join(commands, "\r\n") + "\r\n")
		for i, want := range replies {
			start, loose := strings.CutSuffix(want, "…")
			if got := c.Reply(); got != want && (!loose || !strings.HasPrefix(got, start)) {
				t.Fatalf("%s\n got %s\nwant %s", commands[i], got, want)
			}
		}
	}
}

func (m *zsetModel) score() float64 { return m.choice[m.IntN(len(m.choice))] }

// member makes names that start one another, and that hold the lowest and highest bytes.
func (m *zsetModel) member() (name string) {
	for range m.IntN(6) {
		name += []string{"\x00", "a", "b", "\xff"}[m.IntN(4)]
	}
	return name
}

func (m *zsetModel) ordered(reverse bool) []string {
	members := slices.SortedFunc(maps.Keys(m.scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(m.scores[a], m.scores[b]), cmp.Compare(a, b))
	})
	if reverse {
		slices.Reverse(members)
	}
	return members
}

func (m *zsetModel) remove(members []string) string {
	for _, member := range members {
		delete(m.scores, member)
	}
	return strconv.Itoa(len(members))
}

func shownMembers(members []string) string {
	var quoted []string
	for _, member := range members {
		quoted = append(quoted, strconv.Quote(member))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (m *zsetModel) add() (command, reply string) {
	command, before := "ZADD "+m.key, len(m.scores)
	for range 3 {
		member, score := m.member(), m.score()
		m.scores[member] = score
		command += fmt.Sprintf(" %v %q", score, member)
	}
	return command, strconv.Itoa(len(m.scores) - before)
}

func (m *zsetModel) pop() (command, reply string) {
	reverse := m.IntN(2) == 0
	members := m.ordered(reverse)
	if len(members) == 0 {
		return "ZCARD " + m.key, "0"
	}
	m.remove(members[:1])
	return map[bool]string{false: "ZPOPMIN ", true: "ZPOPMAX "}[reverse] + m.key, fmt.Sprintf("[%q, …", members[0])
}

func (m *zsetModel) rank() (command, reply string) {
	member, reverse := m.member(), m.IntN(2) == 0
	command = fmt.Sprintf("%s %s %q", map[bool]string{false: "ZRANK", true: "ZREVRANK"}[reverse], m.key, member)
	if rank := slices.Index(m.ordered(reverse), member); rank >= 0 {
		return command, strconv.Itoa(rank)
	}
	return command, "(nil)"
}

func (m *zsetModel) byRank() (command, reply string) {
	size, reverse := len(m.scores), m.IntN(2) == 0
	start, stop := m.IntN(2*size+9)-size-4, m.IntN(2*size+9)-size-4
	var members []string
	for rank, member := range m.ordered(reverse) {
		if (0 <= start && start <= rank || start < 0 && start <= rank-size) && (rank <= stop || stop < 0 && rank-size <= stop) {
			members = append(members, member)
		}
	}
	if !reverse && m.IntN(20) == 0 {
		return fmt.Sprintf("ZREMRANGEBYRANK %s %d %d", m.key, start, stop), m.remove(members)
	}
	return fmt.Sprintf("ZRANGE %s %d %d%s", m.key, start, stop, map[bool]string{true: " REV"}[reverse]), shownMembers(members)
}

// bound is one end of a range. Compare places a member against it.
type bound struct {
	word      string
	inclusive bool
	compare   func(member string) int
}

func (m *zsetModel) byScore() (command, reply string) {
	return m.between("SCORE", "ZCOUNT", func(inclusive bool) bound {
		score := m.score()
		word := map[bool]string{false: "("}[inclusive] + fmt.Sprint(score)
		return bound{word, inclusive, func(member string) int { return cmp.Compare(m.scores[member], score) }}
	})
}

func (m *zsetModel) byName() (command, reply string) {
	return m.between("LEX", "ZLEXCOUNT", func(inclusive bool) bound {
		name := m.member()
		word := strconv.Quote(map[bool]string{false: "(", true: "["}[inclusive] + name)
		return bound{word, inclusive, func(member string) int { return cmp.Compare(member, name) }}
	})
}

func (m *zsetModel) between(axis, counter string, newBound func(inclusive bool) bound) (command, reply string) {
	low, high, reverse := newBound(m.IntN(2) == 0), newBound(m.IntN(2) == 0), m.IntN(2) == 0
	members := slices.DeleteFunc(m.ordered(reverse), func(member string) bool {
		l, h := low.compare(member), high.compare(member)
		return l < 0 || l == 0 && !low.inclusive || h > 0 || h == 0 && !high.inclusive
	})
	bounds := low.word + " " + high.word
	switch kind := m.IntN(50); {
	case kind == 0:
		return fmt.Sprintf("ZREMRANGEBY%s %s %s", axis, m.key, bounds), m.remove(members)
	case kind < 15:
		return fmt.Sprintf("%s %s %s", counter, m.key, bounds), strconv.Itoa(len(members))
	case reverse:
		bounds = high.word + " " + low.word + " REV"
	}
	offset, count := m.IntN(len(members)+2), m.IntN(12)-2
	if members = members[min(offset, len(members)):]; count >= 0 {
		members = members[:min(count, len(members))]
	}
	return fmt.Sprintf("ZRANGE %s %s BY%s LIMIT %d %d", m.key, bounds, axis, offset, count), shownMembers(members)
}
