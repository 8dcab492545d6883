package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/cli/internal/redisimport"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// server is either end of an import.
type server struct {
	t *testing.T
	*redis.Client
}

func connect(t *testing.T, addr, password string, database int) server {
	client := redis.NewClient(&redis.Options{Addr: addr, Password: password, DB: database, Protocol: 2, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return server{t, client}
}

func (s server) do(words ...any) any {
	s.t.Helper()
	answer, err := s.Do(s.t.Context(), words...).Result()
	if err != nil {
		s.t.Fatalf("%.100q: %v", words, err)
	}
	return answer
}

func (s server) script(lines string) {
	s.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		var words []any
		for _, word := range strings.Fields(line) {
			words = append(words, word)
		}
		s.do(words...)
	}
}

const (
	binary        = "\x00\xff\r\n"
	largeElements = 2500
)

// fill writes every type, small and large, and returns the number of keys.
func (s server) fill() int64 {
	s.script(`
		SET text plain
		SET brief soon EX 5000
		RPUSH list b a b
		EXPIRE list 7000
		SADD set a b
		HSET hash f 1 g 2
		HEXPIRE hash 6000 FIELDS 1 g
		HSETEX passing EX 4000 FIELDS 2 f 1 g 2
		ZADD zset -inf low 0.1 tenth 1e300 high
		XGROUP CREATE unused readers 0 MKSTREAM
		XADD stream 1-1 f trimmed
		XADD stream 2-1 z 1 a 2 z 3
		XADD stream 3-1 f deleted
		XADD stream 4-1 f unread
		XADD stream 5-1 f last
		XGROUP CREATE stream workers 0
		XGROUP CREATE stream late $
		XGROUP CREATECONSUMER stream workers idle
		XREADGROUP GROUP workers ann COUNT 3 STREAMS stream >
		XCLAIM stream workers bob 0 2-1 IDLE 3600000 RETRYCOUNT 7
		XTRIM stream MINID 2
		XDEL stream 3-1 5-1
		XADD trimmed 1-1 f v
		XGROUP CREATE trimmed workers 0
		XREADGROUP GROUP workers ann STREAMS trimmed >
		XTRIM trimmed MAXLEN 0`)
	s.do("SET", binary, binary)
	s.do("SET", "", "")
	s.do("HSET", "hash", binary, "")
	s.do("SET", "large:text", strings.Repeat(binary, 100_000))
	_, err := s.Pipelined(s.t.Context(), func(pipe redis.Pipeliner) error {
		for i := range largeElements {
			element := fmt.Sprintf("%s%0200d", binary, i)
			for _, words := range [][]any{
				{"RPUSH", "large:list", element}, {"SADD", "large:set", element}, {"HSET", "large:hash", i, element},
				{"ZADD", "large:zset", float64(i) / 3, element}, {"XADD", "large:stream", fmt.Sprint(i+1, "-0"), "f", i},
			} {
				pipe.Do(s.t.Context(), words...)
			}
			if i < 300 {
				pipe.Do(s.t.Context(), "SET", fmt.Sprint("many:", i), i)
			}
		}
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
	s.script(`
		EXPIRE large:hash 9000
		HEXPIRE large:hash 3000 FIELDS 3 0 1200 2499
		XGROUP CREATE large:stream workers 0
		XREADGROUP GROUP workers ann COUNT 1200 STREAMS large:stream >`)
	return s.do("DBSIZE").(int64)
}

// content is all that an import must keep of a key, with times to the nearest 1000 seconds.
func (s server) content(key string) []any {
	ctx, coarse := s.t.Context(), func(d time.Duration) time.Duration { return d.Round(1000 * time.Second) }
	holds := s.do("TYPE", key)
	content := []any{holds, coarse(s.TTL(ctx, key).Val())}
	switch holds {
	case "string":
		return append(content, s.do("GET", key))
	case "ReJSON-RL":
		return append(content, s.do("JSON.GET", key))
	case "list":
		return append(content, s.do("LRANGE", key, 0, -1))
	case "set":
		return append(content, slices.Sorted(slices.Values(s.SMembers(ctx, key).Val())))
	case "hash":
		values := s.HGetAll(ctx, key).Val()
		for _, seconds := range s.HTTL(ctx, key, slices.Sorted(maps.Keys(values))...).Val() {
			content = append(content, coarse(time.Duration(seconds)*time.Second))
		}
		return append(content, values)
	case "zset":
		return append(content, s.ZRangeWithScores(ctx, key, 0, -1).Val())
	case "stream":
		info, err := s.XInfoStream(ctx, key).Result()
		if err != nil {
			s.t.Fatal(err)
		}
		content = append(content, info.LastGeneratedID, info.EntriesAdded, info.MaxDeletedEntryID, s.do("XINFO", "GROUPS", key))
		for _, group := range s.XInfoGroups(ctx, key).Val() {
			for _, consumer := range s.XInfoConsumers(ctx, key, group.Name).Val() {
				content = append(content, consumer.Name, consumer.Pending)
			}
			for _, p := range s.XPendingExt(ctx, &redis.XPendingExtArgs{Stream: key, Group: group.Name, Start: "-", End: "+", Count: largeElements}).Val() {
				content = append(content, p.ID, p.Consumer, p.RetryCount, coarse(p.Idle))
			}
		}
		return append(content, s.do("XRANGE", key, "-", "+"))
	}
	return content
}

func (s server) keys() []string {
	return slices.Sorted(slices.Values(s.Keys(s.t.Context(), "*").Val()))
}

func (s server) mustEqual(source server) {
	s.t.Helper()
	if got, want := s.keys(), source.keys(); !slices.Equal(got, want) {
		s.t.Errorf("Folkmoot has %d keys, and the source %d", len(got), len(want))
	}
	s.mustHoldOnlyWholeKeysOf(source)
}

func (s server) mustHoldOnlyWholeKeysOf(source server) {
	s.t.Helper()
	for _, key := range s.keys() {
		if got, want := s.content(key), source.content(key); !reflect.DeepEqual(got, want) {
			s.t.Errorf("%q is\n%.600q\nwant\n%.600q", key, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

type imported struct {
	redisimport.Summary
	exit   int
	stderr string
}

// runImport runs the program as m's admin. Arguments such as A=b are for its environment.
func runImport(t *testing.T, m *nodetest.Member, args ...string) (result imported) {
	t.Helper()
	run := exec.CommandContext(t.Context(), "folkmoot", "import", "--json")
	run.Env = environment(m, t.TempDir())
	for _, arg := range args {
		if strings.HasPrefix(arg, "FOLKMOOT_") {
			run.Env = append(run.Env, arg)
		} else {
			run.Args = append(run.Args, arg)
		}
	}
	var stderr bytes.Buffer
	run.Stderr = &stderr
	stdout, _ := run.Output()
	if err := json.Unmarshal(stdout, &result.Summary); err != nil && len(stdout) > 0 {
		t.Fatalf("%v: %s", err, stdout)
	}
	result.exit, result.stderr = run.ProcessState.ExitCode(), stderr.String()
	return result
}

func (r imported) want(t *testing.T, exit int, summary redisimport.Summary, phrases ...string) {
	t.Helper()
	if r.exit != exit || r.Summary != summary {
		t.Fatalf("exit %d with %+v, want %d with %+v\n%s", r.exit, r.Summary, exit, summary, r.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr, phrase) {
			t.Errorf("%q is not in: %s", phrase, r.stderr)
		}
	}
}

func complete(copied, existing int64) redisimport.Summary {
	return redisimport.Summary{Copied: copied, Existing: existing, InSource: copied + existing, InFolkmoot: copied + existing}
}

// intercept passes connections on to addr. It shows watch each piece that the client sends, and hangs up if that returns false.
func intercept(t *testing.T, addr string, watch func(sent string) bool) string {
	return rewrite(t, addr, func(sent string) (string, bool) { return sent, watch(sent) })
}

// rewrite is intercept that may also change each piece.
func rewrite(t *testing.T, addr string, edit func(sent string) (string, bool)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		far, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer func() { _ = far.Close() }()
		go func() { _, _ = io.Copy(client, far) }()
		for piece := make([]byte, 64<<10); ; {
			n, err := client.Read(piece)
			if err != nil {
				return
			}
			sent, goOn := edit(string(piece[:n]))
			if !goOn {
				return
			}
			_, _ = far.Write([]byte(sent))
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			serve(client)
		}
	}()
	return listener.Addr().String()
}

func readsLastPageOfList(sent string) bool { return strings.Contains(sent, "large:list\r\n$4\r\n2000") }

// checkImport interrupts an import from the empty server at addr, and then repeats it.
func checkImport(t *testing.T, addr string) {
	m := nodetest.Start(t)
	source, target := connect(t, addr, "", 0), connect(t, m.RedisAddr(), m.Admin, 0)
	keys := source.fill() + 1
	connect(t, addr, "", 9).do("SET", "elsewhere", 9)

	cut := intercept(t, addr, func(sent string) bool { return !readsLastPageOfList(sent) })
	runImport(t, m, "redis://"+cut).want(t, 1, redisimport.Summary{}, "safe to run the import again")
	target.mustHoldOnlyWholeKeysOf(source)
	early := int64(len(target.keys()))

	// This time the list shifts between two of its pages.
	shifted := false
	busy := intercept(t, addr, func(sent string) bool {
		if readsLastPageOfList(sent) && !shifted {
			shifted = source.LPop(t.Context(), "large:list").Err() == nil
		}
		return true
	})
	runImport(t, m, "redis://"+busy).want(t, 0, complete(keys-early, early))
	target.mustEqual(source)
	connect(t, m.RedisAddr(), m.Admin, 9).mustEqual(connect(t, addr, "", 9))
	if length := target.do("LLEN", "large:list"); length != int64(largeElements-1) {
		t.Errorf("the list has %d elements", length)
	}

	target.script("SET list mine\nSET text mine EX 9000")
	runImport(t, m, "redis://"+addr+"/0").want(t, 0, complete(0, keys-1))
	if got := target.do("GET", "list"); got != "mine" {
		t.Errorf("an existing key became %v", got)
	}
	m.Agent("ann", "contributor")
	runImport(t, m, "redis://"+addr, "--replace", "--owner", "ann").want(t, 0, complete(keys, 0))
	target.mustEqual(source)
	for _, key := range []string{"text", "list", "large:list", "stream"} {
		if owner := target.do("KEYOWNER", key); owner != "ann" {
			t.Errorf("%s belongs to %v", key, owner)
		}
	}
}

func TestBulkImportFromAnotherCluster(t *testing.T) {
	t.Parallel()
	checkImport(t, nodetest.Start(t).RedisAddr())
}

func TestImportTellsApartWhatItCouldNotCopy(t *testing.T) {
	t.Parallel()
	from, m := nodetest.Start(t), nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 })
	source, target := connect(t, from.RedisAddr(), "", 0), connect(t, m.RedisAddr(), m.Admin, 0)
	source.script("SET fine 1\nSET fleeting 1\nRPUSH raced theirs\nRPUSH secret:list 1")
	source.do("SET", "huge", strings.Repeat("x", 3<<20))
	m.Do(m.Admin, "keyrule.set", `{"prefix":"secret:","write":"steward"}`)
	ann := "FOLKMOOT_TOKEN=" + m.Agent("ann", "contributor")

	busy := intercept(t, from.RedisAddr(), func(sent string) bool {
		if strings.Contains(sent, "LRANGE") {
			source.Del(t.Context(), "fleeting")
			target.Set(t.Context(), "raced", "mine", 0)
		}
		return true
	})
	runImport(t, m, "redis://"+busy, ann).want(t, 1, redisimport.Summary{Copied: 1, Existing: 1, Vanished: 1, Failed: 2, InSource: 4, InFolkmoot: 2},
		`"huge" of database 0 was not copied`, "--max-value-size", `"secret:list" of database 0 was not copied: NOPERM`)
	if got := target.keys(); !slices.Equal(got, []string{"fine", "raced"}) || target.do("GET", "raced") != "mine" {
		t.Errorf("Folkmoot has %q", got)
	}

	source.script("DEL huge secret:list")
	growing := intercept(t, from.RedisAddr(), func(sent string) bool {
		if strings.Contains(sent, "SCAN") {
			source.Set(t.Context(), fmt.Sprint("new", source.DBSize(t.Context()).Val()), 1, 0)
		}
		return true
	})
	runImport(t, m, "redis://"+growing).want(t, 1, redisimport.Summary{Copied: 1, Existing: 2, InSource: 4, InFolkmoot: 3}, "has 4 keys, and Folkmoot has 3")

	runImport(t, m, "redis://"+from.RedisAddr(), "--owner", "ann", ann).want(t, 1, redisimport.Summary{}, "--owner", "steward")
	runImport(t, m, "redis://"+from.RedisAddr(), "--owner", "nobody").want(t, 1, redisimport.Summary{}, "--owner", "nobody")
}

func TestImportGivesTheCommandOfEachSearchIndexOnce(t *testing.T) {
	t.Parallel()
	from, m := nodetest.Start(t), nodetest.Start(t)
	const create = `FT.CREATE notes ON JSON PREFIX 2 a: b: LANGUAGE french STOPWORDS 1 le SCHEMA $.text AS text TEXT WEIGHT 2 NOSTEM ` +
		`$.ward AS ward TAG SORTABLE $.v AS v VECTOR FLAT 6 TYPE FLOAT32 DIM 3 DISTANCE_METRIC L2`
	connect(t, from.RedisAddr(), "", 0).script(create + "\nHSET note text a")
	connect(t, from.RedisAddr(), "", 2).script("SET k v")
	result := runImport(t, m, "redis://"+from.RedisAddr())
	result.want(t, 0, complete(2, 0))
	if strings.Count(result.stderr, `search index "notes" is not copied`) != 1 || !strings.Contains(result.stderr, create+"\n") {
		t.Errorf("it warned: %s", result.stderr)
	}
}

// Some proxies answer INFO with no keyspace section, and know no MEMORY.
func TestImportThroughAProxyFindsEveryDatabase(t *testing.T) {
	t.Parallel()
	from, m := nodetest.Start(t), nodetest.Start(t)
	source := connect(t, from.RedisAddr(), "", 7)
	source.script("SET text a\nHSETEX hash EX 5000 FIELDS 1 f 1")
	edits := strings.NewReplacer(redistest.Frame("INFO"), redistest.Frame("INFO", "server", "cluster"), "MEMORY", "ABSENT")
	proxy := rewrite(t, from.RedisAddr(), func(sent string) (string, bool) { return edits.Replace(sent), true })
	runImport(t, m, "redis://"+proxy).want(t, 0, complete(2, 0))
	connect(t, m.RedisAddr(), m.Admin, 7).mustEqual(source)
	runImport(t, m, "redis://"+proxy+"/7").want(t, 0, complete(0, 2))
}

func TestImportOverTLS(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.TLSNames = []string{"localhost"} })
	from, ca := nodetest.Start(t), filepath.Join(m.Config.DataDir, "ca.pem")
	connect(t, from.RedisAddr(), "", 0).do("SET", "k", "v")
	runImport(t, m, "redis://"+from.RedisAddr(), "--ca-file", ca).want(t, 0, complete(1, 0))

	back := []string{"rediss://" + m.RedisAddr(), "FOLKMOOT_SOURCE_PASSWORD=" + m.Admin}
	runImport(t, from, back...).want(t, 1, redisimport.Summary{}, "certificate")
	runImport(t, from, append(back, "--source-ca-file", ca)...).want(t, 0, complete(0, 1))
}

func TestImportRefusesBadUsageAndRepeatsNoPassword(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	here := "redis://:hunter2@" + m.RedisAddr()
	for phrase, args := range map[string][]string{
		"there is no such file": {"dump.rdb"},
		"percent-encode":        {"redis://:hunter2#x@" + m.RedisAddr()},
		"from 0 to 15":          {here + "/16"},
		"rediss://":             {here, "--source-ca-file", "ca.pem"},
		"HOST:PORT":             {here, "--redis-addr", "localhost"},
		"in plaintext":          {here, "--redis-addr", strings.Replace(m.RedisAddr(), "127.0.0.1", "0.0.0.0", 1)},
	} {
		result := runImport(t, m, args...)
		if result.want(t, 2, redisimport.Summary{}, phrase); strings.Contains(result.stderr, "hunter2") {
			t.Errorf("the password is in: %s", result.stderr)
		}
	}
}

func TestImportCopiesJSONKeys(t *testing.T) {
	t.Parallel()
	from, m := nodetest.Start(t), nodetest.Start(t)
	source := connect(t, from.RedisAddr(), "", 0)
	source.script(`
		JSON.SET small $ {"z":1798883607812759301,"a":[1.0,"é"]}
		EXPIRE small 7000
		JSON.SET null $ null`)
	source.do("JSON.SET", "large", "$", "["+strings.Repeat("1234567,", 40_000)+"0]")
	runImport(t, m, "redis://"+from.RedisAddr()).want(t, 0, complete(3, 0))
	connect(t, m.RedisAddr(), m.Admin, 0).mustEqual(source)
}
