package govern_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// keyChanges has commands that change the key K, under the command that makes it.
// Those marked + only add to it, and those marked ~ change only its expiry or its groups' progress. The other
// keys that they name are open, and made by openKeys.
var keyChanges = map[string]string{
	"SET K 12": `+APPEND K 3; SET K 123; SETRANGE K 0 3; SET K v; SET K 123 EX 90; SETEX K 90 12; PSETEX K 90000 12; GETSET K v; MSET s v K v
		INCR K; DECR K; INCRBY K 2; DECRBY K 2; INCRBYFLOAT K 0.5; SETBIT K 0 1; BITFIELD K SET u8 0 1; BITOP NOT K s; BITOP NOT K none
		SET K v IFEQ 12; MSETEX 1 K v; MSETEX 1 K 12 EX 90; DELEX K; DELEX K IFEQ 12
		DEL K; UNLINK K; GETDEL K; ~GETEX K EX 90; ~EXPIRE K 90; EXPIRE K -1; ~PEXPIRE K 90000; ~EXPIREAT K 9999999999; ~PEXPIREAT K 9999999999000
		RENAME K new; RENAMENX K new; RENAME s K; MOVE K 1; COPY s K REPLACE; COPY list K REPLACE; RESTORE K 0 PAYLOAD REPLACE; SORT list ALPHA STORE K`,
	"SET K 12 EX 90": `+APPEND K 3; ~PERSIST K; ~GETEX K PERSIST; ~EXPIRE K 900; SET K 123`,
	"EXISTS K": `+SET K v; +SETNX K v; +MSETNX K v; +COPY list K; +RENAMENX s K; +RPUSH K e; +XADD K * f v; +SUNIONSTORE K set; +JSON.SET K $ 1
		~SET K v EX 90; ~RESTORE K 90000 PAYLOAD; ~COPY fleeting K; ~RENAME fleeting K`,
	`JSON.SET K $ '{"n":2,"s":"","b":true,"l":[1,2]}'`: `+JSON.SET K $.new 1; +JSON.MSET K $.new 1; +JSON.MERGE K $ '{"new":1}'; +JSON.ARRAPPEND K $.l 3
		+JSON.STRAPPEND K $.s '"a"'; JSON.SET K $ 1; JSON.SET K $.n 21; JSON.MSET K $.new 1 K $.n 3; JSON.MERGE K $ '{"new":1,"n":null}'; JSON.MERGE K $.n {}
		JSON.DEL K; JSON.FORGET K $.n; JSON.CLEAR K; JSON.TOGGLE K $.b; JSON.NUMINCRBY K $.n 1; JSON.NUMMULTBY K $.n 2; JSON.NUMPOWBY K $.n 2
		JSON.ARRINSERT K $.l 0 3; JSON.ARRPOP K $.l; JSON.ARRTRIM K $.l 0 0`,
	"PFADD K a": `PFADD K b; PFMERGE K sketch`,
	"RPUSH K a b c": `+RPUSH K d; +LPUSH K d; +RPUSHX K d; +LPUSHX K d; +LMOVE list K LEFT LEFT; LINSERT K BEFORE b d; LSET K 0 d; LREM K 0 b
		LTRIM K 0 1; LTRIM K 1 0; LPOP K; RPOP K 3; LMPOP 1 K LEFT; BLPOP K 1; BRPOP K 1; BLMPOP 1 1 K LEFT; LMOVE K K LEFT RIGHT
		BLMOVE K list LEFT LEFT 1; RPOPLPUSH K list; BRPOPLPUSH K list 1; SORT list ALPHA STORE K`,
	"SADD K a b": `+SADD K c; +SMOVE set K m; SREM K a; SPOP K; SMOVE K set a; SUNIONSTORE K set; SINTERSTORE K set none; SDIFFSTORE K set`,
	"HSET K f 1 g 2": `+HSET K h 3; +HSET K f 1 h 3; +HMSET K h 3; +HSETNX K h 3; +HINCRBY K h 1
		HSET K h 3 f 2; HINCRBY K f 1; HINCRBYFLOAT K f 0.5; HDEL K f; HGETDEL K FIELDS 1 f; +HSETEX K FIELDS 1 h 3; HSETEX K FIELDS 1 f 2
		~HSETEX K EX 90 FIELDS 1 h 3; ~HGETEX K EX 90 FIELDS 1 f; HGETEX K PXAT 1 FIELDS 1 f; ~HEXPIRE K 90 FIELDS 1 f; HEXPIRE K 0 FIELDS 1 f
		~HPEXPIRE K 90000 FIELDS 1 f; ~HEXPIREAT K 9999999999 FIELDS 1 f; ~HPEXPIREAT K 9999999999000 FIELDS 1 f`,
	"HSETEX K EX 90 FIELDS 2 f 1 g 2": `+HSET K h 3; ~HPERSIST K FIELDS 1 f; ~HGETEX K PERSIST FIELDS 1 f; ~HEXPIRE K 900 FIELDS 1 f; HSET K f 1`,
	"ZADD K 1 a 2 b": `+ZADD K 3 c; +GEOADD K 1 1 c; ZADD K 3 a; ZINCRBY K 1 a; GEOADD K 1 1 a; ZREM K a; ZREMRANGEBYRANK K 0 0; ZREMRANGEBYSCORE K 1 1
		ZREMRANGEBYLEX K - +; ZPOPMIN K; ZPOPMAX K; ZMPOP 1 K MIN; BZPOPMIN K 1; BZPOPMAX K 1; BZMPOP 1 1 K MIN
		ZUNIONSTORE K 1 places; ZINTERSTORE K 1 places; ZDIFFSTORE K 1 places; ZRANGESTORE K places 0 -1
		GEOSEARCHSTORE K places FROMMEMBER m BYRADIUS 1 km; GEORADIUS places 1 1 1 km STORE K; GEORADIUSBYMEMBER places m 1 km STORE K`,
	"XADD K 1 f v\r\nXADD K 2 f v\r\nXGROUP CREATE K g 0\r\nXREADGROUP GROUP g c COUNT 1 STREAMS K >": `+XADD K * f v; +XADD K MAXLEN 9 * f v
		XADD K MAXLEN 2 * f v; XDEL K 1; XDELEX K IDS 1 1; XACKDEL K g IDS 1 1; XTRIM K MAXLEN 1; XSETID K 9
		~XREADGROUP GROUP g c STREAMS K >; ~XACK K g 1; ~XCLAIM K g d 0 1
		~XAUTOCLAIM K g d 0 0; ~XGROUP CREATE K h 0; ~XGROUP SETID K g 0; XGROUP DESTROY K g; ~XGROUP CREATECONSUMER K g d; XGROUP DELCONSUMER K g c`,
}

const openKeys = "DEL new list set places sketch\r\nSET s v\r\nSET fleeting v EX 90\r\nRPUSH list m\r\nSADD set m\r\nGEOADD places 1 1 m\r\nPFADD sketch m"

// otherWrites change no key, or do so through other commands, or have a test of their own.
const otherWrites = `eval evalsha fcall exec flushall flushdb swapdb keyowner config|set
	ft.create ft.alter ft.dropindex ft.aliasadd ft.aliasupdate ft.aliasdel
	function|delete function|flush function|load function|restore script|flush script|load
	publish spublish subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe`

// pipeline sends lines together, and returns their replies.
func pipeline(c *redistest.Conn, lines ...string) (replies []string) {
	text := strings.Join(lines, "\r\n") + "\r\n"
	c.Send(text)
	for range strings.Count(text, "\r\n") {
		replies = append(replies, c.Reply())
	}
	return replies
}

func TestEveryWriteCommandHasACase(t *testing.T) {
	t.Parallel()
	covered := strings.Fields(otherWrites)
	for _, commands := range keyChanges {
		for _, command := range splitCommands(commands) {
			words := strings.Fields(strings.ToLower(strings.TrimLeft(command, "+~")))
			covered = append(covered, words[0], words[0]+"|"+words[1])
		}
	}
	for _, row := range catalog.New(resp.Feature).Rows {
		if row.Syntax != nil && row.Writes && !strings.HasPrefix(row.Help, "Refused:") && !slices.Contains(covered, row.Name) {
			t.Errorf("%s is a write, and keyChanges has no case for it", row.Name)
		}
	}
}

func splitCommands(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\n\t\t", "; "), "; ")
}

func TestNoCommandChangesAKeyPastTheContract(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	writer, reader, scribe, outsider := f.redis("writer"), f.redis("reader"), f.redis("scribe"), f.redis("bot:")
	writer.Check("SET s v", "OK")
	fill := strings.NewReplacer(" K", " own:k", "PAYLOAD", writer.Do("DUMP s"))
	state := func() string { return strings.Join(pipeline(writer, "DUMP own:k", "PEXPIRETIME own:k"), " ") }
	const reset = "SELECT 1\r\nDEL own:k\r\nSELECT 0\r\nDEL own:k"

	for setup, commands := range keyChanges {
		for _, sample := range splitCommands(commands) {
			command, adds := strings.CutPrefix(strings.TrimPrefix(fill.Replace(sample), "~"), "+")
			pipeline(writer, openKeys, reset)
			ifAbsent := outsider.Do(command)
			pipeline(writer, fill.Replace(setup))
			before := state()

			if got := outsider.Do(command); got != ifAbsent || !strings.HasPrefix(got, noPerm) {
				t.Errorf("%s: an outsider got\n%s, and with no such key\n%s", sample, got, ifAbsent)
			}
			got := pipeline(reader, command, `EVAL "return redis.call(unpack(ARGV))" 0 `+command, "MULTI", command, "EXEC")
			if !strings.HasPrefix(got[0], noPerm) || !strings.HasPrefix(got[1], noPerm) || !strings.HasPrefix(got[4], "["+noPerm) {
				t.Errorf("%s: a reader got %q", sample, got)
			}
			last := scribe
			if !adds {
				if got := scribe.Do(command); !strings.HasPrefix(got, noPerm) {
					t.Errorf("%s: one who appends got %s", sample, got)
				}
				last = writer
			}
			if state() != before {
				t.Errorf("%s: a refused command changed the key", sample)
			}
			if got := last.Do(command); strings.HasPrefix(got, "(error)") || state() == before {
				t.Errorf("%s: one who may got %s, or changed nothing", sample, got)
			}
		}
	}
}

// eachChange runs a check for every sample of keyChanges, each on a key of its own that maker has just set up.
func eachChange(maker *redistest.Conn, check func(sample, command string, state func() string)) {
	maker.Check("SET s v", "OK")
	payload, n := maker.Do("DUMP s"), 0
	for setup, commands := range keyChanges {
		for _, sample := range splitCommands(commands) {
			n++
			key := fmt.Sprintf("chart:mrn-1:%d", n)
			fill := strings.NewReplacer(" K", " "+key, "PAYLOAD", payload)
			pipeline(maker, openKeys, fill.Replace(setup))
			check(sample, fill.Replace(strings.TrimLeft(sample, "+~")), func() string {
				return strings.Join(pipeline(maker, "DUMP "+key, "PEXPIRETIME "+key), " ")
			})
		}
	}
}

// everyWay runs a command by itself, in a script and in a transaction, and returns the three replies.
func everyWay(c *redistest.Conn, command string) []string {
	got := pipeline(c, command, `EVAL "return redis.call(unpack(ARGV))" 0 `+command, "MULTI", command, "EXEC")
	return []string{got[0], got[1], strings.TrimPrefix(got[4], "[")}
}

func TestNoCommandLosesAnythingOfAHeldKey(t *testing.T) {
	t.Parallel()
	for _, selector := range []string{`{"prefix":"chart:"}`, `{"subject":"MRN-1"}`} {
		t.Run(selector, func(t *testing.T) {
			t.Parallel()
			m := nodetest.Start(t)
			m.Do(m.Admin, "keyrule.set", chartRule)
			c := signIn(t, m, m.Admin) // whom nothing but the hold refuses
			c.Check("SET chart:MRN-1:first v", "OK")
			m.Do(m.Admin, "hold.place", selector)
			eachChange(c, func(sample, command string, state func() string) {
				before := state()
				if strings.ContainsAny(sample[:1], "+~") {
					if got := c.Do(command); strings.HasPrefix(got, "(error)") || state() == before {
						t.Errorf("%s: got %s, or changed nothing", sample, got)
					}
					return
				}
				for _, got := range everyWay(c, command) {
					if !strings.HasPrefix(got, noPerm+" a legal hold") || state() != before {
						t.Errorf("%s: got %s, or changed the key", sample, got)
					}
				}
			})
		})
	}
}

func TestNoCommandChangesAPersonsKeyForAStranger(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "keyrule.set", chartRule)
	stranger := signIn(t, m, m.Agent("sam", "validator"))
	ann := signIn(t, m, m.Agent("ann", "contributor"))
	m.Do(m.Admin, "access.grant", `{"to":"ann","subject":"MRN-1"}`)
	eachChange(ann, func(sample, command string, state func() string) {
		before := state()
		if strings.HasPrefix(before, "(nil)") { // anyone may create one
			return
		}
		for _, got := range everyWay(stranger, command) {
			if !strings.HasPrefix(got, noPerm) || !strings.Contains(got, "access.grant") || state() != before {
				t.Errorf("%s: got %s, or changed the key", sample, got)
			}
		}
	})
}
