package redis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// listModel is a slice, with the commands that do the same to the list l and the replies that they should get.
type listModel struct {
	items    []string
	commands strings.Builder
	replies  []string
	made     int
}

func (m *listModel) expect(reply any, format string, args ...any) {
	fmt.Fprintf(&m.commands, format+"\r\n", args...)
	m.replies = append(m.replies, fmt.Sprint(reply))
}

func (m *listModel) check(c *redistest.Conn) {
	m.expect(shownList(m.items), "LRANGE l 0 -1")
	c.Send(m.commands.String())
	c.Expect(m.replies...)
	m.commands.Reset()
	m.replies = nil
}

func shownList(items []string) string {
	if len(items) == 0 {
		return "[]"
	}
	return `["` + strings.Join(items, `", "`) + `"]`
}

func (m *listModel) fresh() string { m.made++; return strconv.Itoa(m.made) }

func (m *listModel) push(command string, at int, value string) {
	m.items = slices.Insert(m.items, at, value)
	m.expect(len(m.items), "%s l %s", command, value)
}

func (m *listModel) insert(pivot string, after bool) (value string) {
	value = m.fresh()
	at, where := slices.Index(m.items, pivot), "BEFORE"
	if after {
		at, where = at+1, "AFTER"
	}
	m.items = slices.Insert(m.items, at, value)
	m.expect(len(m.items), "LINSERT l %s %s %s", where, pivot, value)
	return value
}

func (m *listModel) step(random *rand.Rand) {
	n := len(m.items)
	if n == 0 {
		m.push("LPUSH", 0, m.fresh())
		return
	}
	i, last := random.IntN(n), m.items[n-1]
	switch item := m.items[i]; random.IntN(14) {
	case 0:
		m.push("LPUSH", 0, item)
	case 1, 2:
		m.push("RPUSH", n, m.fresh())
	case 3:
		m.expect(strconv.Quote(m.items[0]), "LPOP l")
		m.items = m.items[1:]
	case 4:
		m.expect(strconv.Quote(last), "RPOPLPUSH l l")
		m.items = slices.Insert(m.items[:n-1], 0, last)
	case 5:
		m.items[i] = last
		m.expect("OK", "LSET l %d %s", i, last)
	case 6:
		m.expect(strconv.Quote(item), "LINDEX l %d", i-n)
		m.expect(slices.Index(m.items, item), "LPOS l %s", item)
		m.expect(shownList(m.items[i:min(i+3, n)]), "LRANGE l %d %d", i, i+2)
	case 7:
		m.items = slices.DeleteFunc(m.items, func(other string) bool { return other == item })
		m.expect(n-len(m.items), "LREM l 0 %s", item)
	case 8:
		if random.IntN(10) == 0 {
			end := i + random.IntN(n-i+1)
			m.items = m.items[i:end]
			m.expect("OK", "LTRIM l %d %d", i, end-1-n)
		}
	default:
		m.insert(item, random.IntN(2) == 0)
	}
}

func TestAListBehavesAsASlice(t *testing.T) {
	t.Parallel()
	c, random := dial(t, nodetest.Start(t)), rand.New(rand.NewPCG(3, 7))
	var m listModel
	for range 40 {
		for range 100 {
			m.step(random)
		}
		m.check(c)
	}
}

func TestInsertionsAtOneSpotKeepTheirOrder(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 11))
	for name, insert := range map[string]func(m *listModel, latest string) string{
		"after the same item":     func(m *listModel, _ string) string { return m.insert("a", true) },
		"before the same item":    func(m *listModel, _ string) string { return m.insert("z", false) },
		"beside the latest":       func(m *listModel, latest string) string { return m.insert(latest, random.IntN(2) == 0) },
		"between the latest two":  func(m *listModel, latest string) string { return m.insert(latest, m.made%2 == 0) },
		"at both ends of one gap": func(m *listModel, _ string) string { m.insert("a", true); return m.insert("z", false) },
	} {
		t.Run(name, func(t *testing.T) {
			var m listModel
			m.push("RPUSH", 0, "a")
			m.push("RPUSH", 1, "z")
			latest := m.insert("a", true)
			for range 500 {
				latest = insert(&m, latest)
			}
			m.check(dial(t, nodetest.Start(t)))
		})
	}
}
