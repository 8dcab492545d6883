package redis_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// fillZset adds the members m000, m001 and so on, the first with the highest score.
func fillZset(c *redistest.Conn, key string, size int) {
	line := "ZADD " + key
	for i := range size {
		line += fmt.Sprintf(" %d m%03d", -i, i)
	}
	c.Check(line, strconv.Itoa(size))
}

var filledMember = regexp.MustCompile(`m\d{3}`)

func membersIn(reply string) []string { return filledMember.FindAllString(reply, -1) }

func distinctMembers(members []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(members)))
}

func TestScanMissesNothingWhileScoresChange(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	fillZset(c, "z", 128)
	c.Check("ZSCAN z 0 COUNT 1", `["0", ["m127", "-127", "m126", "-126"…`)
	c.Check("ZADD z 0.5 m128 1 other", "2")
	c.Check("ZSCAN z 0 MATCH m12[78] COUNT 10", `["0", ["m127", "-127", "m128", "0.5"]]`)

	var seen []string
	for cursor, pages := "0", 0; pages == 0 || cursor != "0"; pages++ {
		page := c.Do("ZSCAN z " + cursor + " COUNT 7")
		if len(membersIn(page)) > 7 || pages > 20 {
			t.Fatalf("page %d is %s", pages, page)
		}
		cursor, seen = strings.Split(page, `"`)[1], append(seen, membersIn(page)...)
		c.Check("ZUNIONSTORE z 1 z WEIGHTS -1", "130")
	}
	if len(seen) != 129 || len(distinctMembers(seen)) != 129 {
		t.Errorf("the scan returned %v", seen)
	}
}

func TestRandomMembersRepeatOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	fillZset(c, "z", 10)
	var firsts []string
	for i := range 360 {
		count := 1 + i%9
		got := membersIn(c.Do(fmt.Sprint("ZRANDMEMBER z ", count)))
		if len(got) != count || len(distinctMembers(got)) != count {
			t.Fatalf("a count of %d gave %v", count, got)
		}
		firsts = append(firsts, got[0])
	}
	repeated := membersIn(c.Do("ZRANDMEMBER z -500"))
	if len(distinctMembers(firsts)) != 10 || len(repeated) != 500 || len(distinctMembers(repeated)) != 10 {
		t.Errorf("%v came first, and a count of -500 gave %d of %v", distinctMembers(firsts), len(repeated), distinctMembers(repeated))
	}
}

func TestSmallCommandsCannotAskForHugeWork(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	c.Send(redistest.Frame("ZADD", "long", "1", strings.Repeat("x", 1<<20)))
	c.Expect("1")
	c.Check("ZRANDMEMBER long -1000", "(error) ERR the reply would have more than 256 MiB…")
	fillZset(c, "z", 1000)
	c.Check("ZUNION 1050"+strings.Repeat(" z", 1050), "(error) ERR the repeated keys hold 1049000 members, and the limit is 1048576…")
}

func TestWaitersAreServedInOrderAcrossMembers(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	waiters := []struct{ line, want string }{
		{"BZPOPMIN q 0", `["q", "a", "1"]`},
		{"BZPOPMIN other q 0", `["q", "b", "2"]`},
		{"BZPOPMIN q 0", `["q", "c", "3"]`},
		{"BZPOPMAX q 0", `["q", "f", "6"]`},
		{"BZMPOP 0 1 q MAX COUNT 5", `["q", [["e", "5"], ["d", "4"]]]`},
		{"BZPOPMIN q 0", `["q", "stored", "7"]`},
	}
	var conns []*redistest.Conn
	for i, w := range waiters {
		conns = append(conns, block(t, members[(i+1)%3], 1+i/3, w.line))
	}
	c := dial(t, members[2])
	c.Send("ZADD q 1 a 2 b 3 c 4 d 5 e 6 f\r\nZPOPMIN q\r\nZADD from 7 stored\r\nZUNIONSTORE q 1 from\r\nEXISTS q\r\n")
	c.Expect("6", "[]", "1", "1", "0")
	for i, w := range waiters {
		conns[i].Expect(w.want)
	}
}

func TestAWaiterIgnoresOtherTypes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	waiter, c := block(t, m, 1, "BZPOPMIN q 0"), dial(t, m)
	c.Check("SET q text", "OK")
	c.Check("DEL q", "1")
	c.Check("ZADD q 1 a", "1")
	waiter.Expect(`["q", "a", "1"]`)
}
