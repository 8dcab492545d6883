package redis_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func do(c *redistest.Conn, words ...string) string {
	c.Send(redistest.Frame(words...))
	return c.Reply()
}

func unquoted(t *testing.T, bulk string) string {
	t.Helper()
	text, err := strconv.Unquote(bulk)
	if err != nil {
		t.Fatalf("%.200s is not a bulk string", bulk)
	}
	return text
}

const echoLibrary = "#!lua name=lib\nredis.register_function{function_name='echo', flags={'no-writes'}, callback=function(_, args) return args[1] end}"

func TestStoredCodeRunsOnEveryMemberAndAfterARestart(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	first := redistest.Dial(t, cluster.Follower().RedisAddr())
	sha := unquoted(t, do(first, "SCRIPT", "LOAD", "return redis.call(ARGV[1], 'n')"))
	unquoted(t, do(first, "FUNCTION", "LOAD", echoLibrary))
	cluster.Follower().Restart()
	for i, m := range cluster.Members {
		c := redistest.Dial(t, m.RedisAddr())
		c.Check("EVALSHA "+sha+" 0 incr", strconv.Itoa(i+1))
		c.Check("EVALSHA_RO "+sha+" 0 get", fmt.Sprintf(`"%d"`, i+1))
		c.Check("FCALL_RO echo 0 hello", `"hello"`)
	}
}

func TestCommandsInAScriptAreAuditedAsTheCaller(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+m.Agent("ada", "contributor"), "OK")
	c.Check(`EVAL "redis.pcall('flushall') return cjson.decode(redis.call('whoami')).name" 0`, `"ada"`)
	m.WantTrail(`{"op":"flushall"}`, `[{"actor":"ada","outcome":"denied"}]`)
}

func TestADumpRestoresLibraries(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, other := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+m.Admin, "OK")
	other.Check("AUTH "+m.Agent("ada", "contributor"), "OK")
	unquoted(t, do(c, "FUNCTION", "LOAD", echoLibrary))
	dump := unquoted(t, c.Do("FUNCTION DUMP"))

	other.Send(redistest.Frame("FUNCTION", "RESTORE", dump, "REPLACE") + redistest.Frame("FUNCTION", "RESTORE", dump, "FLUSH"))
	other.Expect("(error) NOPERM …", "(error) NOPERM …")
	c.Send(redistest.Frame("FUNCTION", "RESTORE", dump) + redistest.Frame("FUNCTION", "RESTORE", strings.Replace(dump, "echo", "ecko", 1)))
	c.Expect("(error) ERR Library 'lib' already exists", "(error) ERR DUMP payload version or checksum are wrong…")
	c.Send("FUNCTION FLUSH\r\n" + redistest.Frame("FUNCTION", "RESTORE", dump) + "FCALL echo 0 back\r\n")
	c.Expect("OK", "OK", `"back"`)
}

func TestKillUndoesAScriptForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	dial := func(token string) *redistest.Conn {
		c := redistest.Dial(t, m.RedisAddr())
		c.Check("AUTH "+token, "OK")
		return c
	}
	ada := m.Agent("ada", "contributor")
	busy, owner, stranger := dial(ada), dial(ada), dial(m.Agent("bob", "validator"))
	unquoted(t, do(busy, "FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('spin', function() redis.call('set', 'k', 1) while true do end end)"))
	busy.Send("FCALL spin 0\r\n")
	nodetest.Eventually(t, "the function runs", func() bool { return strings.Contains(owner.Do("FUNCTION STATS"), "spin") })
	stranger.Check("FUNCTION KILL", "(error) NOTBUSY …")
	owner.Check("SCRIPT KILL", "(error) NOTBUSY …")
	owner.Check("FUNCTION KILL", "OK")
	busy.Expect("(error) ERR Script killed by user with FUNCTION KILL…")
	busy.Check("EXISTS k", "0")
}

func TestBulkEvalsOldestScriptsMakeRoomAndLoadedOnesStay(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	const limit, step = 10_000, 500
	returnsOwnSHA := func(n string) string { return "return redis.sha1hex(ARGV[1]) --" + n }
	run := func(source string) string { return unquoted(t, do(c, "EVAL", source, "0", source)) }
	promoted, oldest, newer := run(returnsOwnSHA("a")), run(returnsOwnSHA("b")), run(returnsOwnSHA("c"))
	unquoted(t, do(c, "SCRIPT", "LOAD", returnsOwnSHA("a")))
	for n := 2; n < limit; {
		var pipeline strings.Builder
		count := min(step, limit-n)
		for range count {
			pipeline.WriteString(redistest.Frame("SCRIPT", "LOAD", "--"+strconv.Itoa(n)))
			n++
		}
		c.Send(pipeline.String())
		for range count {
			unquoted(t, c.Reply())
		}
	}
	c.Check("SCRIPT EXISTS "+promoted+" "+oldest+" "+newer, "[1, 0, 1]")

	unquoted(t, c.Do("SCRIPT LOAD --last"))
	c.Check("SCRIPT LOAD --more", "(error) ERR SCRIPT LOAD keeps at most 10000 scripts…")
	c.Check("SCRIPT EXISTS "+promoted+" "+newer+" "+run(returnsOwnSHA("d")), "[1, 0, 0]")
}
