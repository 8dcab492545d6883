package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// A transaction runs right after the first step of the sweep, so it meets fields that have expired and are still stored.
func TestExpiredFieldsAreGoneBeforeTheyAreSwept(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, watcher := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	c.Check(`EVAL "for i=1000,3999 do redis.call('HSETEX','h','EX',10,'FIELDS',1,i,i) end" 0`, "(nil)")
	c.Check("HSETEX h EX 100 FIELDS 1 later 1", "1")
	c.Check("RPUSH names h", "1")
	watcher.Check("WATCH h", "OK")
	steps := [][2]string{
		{"HLEN h", "1"}, {"HGETALL h", `["later", "1"]`}, {"HGET h 3999", "(nil)"}, {"HTTL h FIELDS 1 3999", "[-2]"},
		{"HRANDFIELD h -2", `["later", "later"]`}, {"HSCAN h 0", `["0", ["later", "1"]]`}, {"SORT names BY nosort GET *->3999", "[(nil)]"},
		{"COPY h copied", "1"}, {"HLEN copied", "1"}, {"HDEL h 3998", "0"}, {"HINCRBY h 3997 1", "1"}, {"HSET h 3996 x", "1"},
		{"RENAME h renamed", "OK"}, {"HTTL renamed FIELDS 3 3995 3997 later", "[-2, -1, 90]"},
		{"HDEL renamed 3996 3997 later", "3"}, {"EXISTS renamed", "0"},
	}
	var replies []string
	c.Check("MULTI", "OK")
	for _, step := range steps {
		c.Check(step[0], "QUEUED")
		replies = append(replies, step[1])
	}
	m.Clock.Advance(10 * time.Second)
	c.Check("EXEC", "["+strings.Join(replies, ", ")+"]")
	watcher.Send("MULTI\r\nEXEC\r\n")
	watcher.Expect("OK", "(nil array)")
}

func TestFieldExpiryIsAnnouncedAndSurvivesDumpAndRestart(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := goClient(t, m)
	nodetest.Must(t, c.Do(t.Context(), "HSETEX", "first", "EX", 10, "FIELDS", 2, "a", 1, "b", 2).Err())
	nodetest.Must(t, c.HExpire(t.Context(), "first", 20*time.Second, "b").Err())
	nodetest.Must(t, c.Restore(t.Context(), "h", 0, c.Dump(t.Context(), "first").Val()).Err())
	nodetest.Must(t, c.Del(t.Context(), "first").Err())
	m.Restart()

	writer, listener := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	writer.Check("AUTH "+m.Admin, "OK")
	writer.Check("CONFIG SET notify-keyspace-events KA", "OK")
	listener.Check("SUBSCRIBE __keyspace@0__:h", `["subscribe"…`)
	hear := func(events ...string) {
		t.Helper()
		for _, event := range events {
			listener.Expect(fmt.Sprintf(`["message", "__keyspace@0__:h", %q]`, event))
		}
	}
	writer.Check("HSETEX h EX 5 FIELDS 1 c 3", "1")
	writer.Check("HPERSIST h FIELDS 1 c", "[1]")
	writer.Check("HEXPIRE h 0 FIELDS 1 c", "[2]")
	hear("hset", "hexpire", "hpersist", "hdel")
	m.Clock.Advance(10*time.Second - time.Millisecond)
	writer.Check("HLEN h", "2")
	m.Clock.Advance(time.Millisecond)
	writer.Check("HLEN h", "1")
	hear("hexpired")
	m.Clock.Advance(10 * time.Second)
	writer.Check("EXISTS h", "0")
	hear("hexpired", "del")
}

func TestOnlyWhoMayDeleteAHashMakesAllItsFieldsExpire(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"kept:","delete":"steward"}`)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+m.Agent("ann", "contributor"), "OK")
	c.Check("HSET kept:h a 1 b 2", "2")
	c.Check("HEXPIRE kept:h 10 FIELDS 1 a", "[1]")
	for _, command := range []string{"HEXPIRE kept:h 10 FIELDS 1 b", "HSETEX kept:h EX 10 FIELDS 1 b 3", "HDEL kept:h b"} {
		c.Check(command, "(error) NOPERM…")
	}
	m.Clock.Advance(time.Minute)
	c.Check("HGETALL kept:h", `["b", "2"]`)
}
