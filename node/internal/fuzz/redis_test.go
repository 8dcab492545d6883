package fuzz_test

import (
	"encoding/binary"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/redistest"
)

// keys makes one of each type, afresh.
const keys = `FLUSHALL
SET k 10
RPUSH l a b c
HSET h a 1 b x
SADD s a b 3
ZADD z 1 a 2 b
XADD x 1-1 a b
XADD x 2-1 c d
XGROUP CREATE x g 0
XREADGROUP GROUP g c COUNT 1 STREAMS x >
PFADD p a b
GEOADD g 13.3 38.1 a 15 37.5 b
JSON.SET j $ '{"a":[1,"b"]}'
`

// Every command's arguments. The seeds are stretches of the transcripts.
func FuzzRedisCommands(f *testing.F) {
	const stretch = 60
	for _, file := range must(filepath.Glob("../suite/redis/testdata/*/*.txt")) {
		var commands []string
		for line := range strings.Lines(readFile(file)) {
			command, _, isCommand := strings.Cut(line, " => ")
			slow := strings.Contains(file, "scripting") || strings.Contains(file, "limits") || strings.Contains(file, "blocking")
			if isCommand && !slow && line[0] != ' ' && line[0] != '@' && len(commands) < stretch {
				commands = append(commands, command)
			}
		}
		if commands != nil {
			f.Add(strings.Join(commands, "\n") + "\n")
		}
	}
	m := start(f)
	f.Fuzz(func(t *testing.T, commands string) { m.exchange(t, m.RedisAddr(), keys+commands) })
}

// Whoever can write can make a payload with the right checksum, so what is inside it is input too.
func FuzzRestorePayload(f *testing.F) {
	const mark = "folkmoot1"
	m := start(f)
	client := redistest.Dial(f, m.RedisAddr())
	for line := range strings.Lines(keys) {
		client.Do(strings.TrimSpace(line))
	}
	for _, key := range strings.Fields("k l h s z x p g j") {
		payload := unquote(client.Do("DUMP " + key))
		client.Send(redistest.Frame("RESTORE", "r", "0", payload, "REPLACE"))
		client.Expect("OK")
		f.Add([]byte(payload[len(mark) : len(payload)-crc32.Size]))
	}
	for holds, name := range map[keyspace.Type]string{keyspace.SortedSet: "s", keyspace.Stream: "e"} { // too short for a score, and for an id
		f.Add(codec.Encode(keyspace.Contents{Holds: holds, Elements: []keyspace.Part{{Name: name}}}))
	}
	const uses = "TYPE r\nGET r\nPFCOUNT r\nLRANGE r 0 -1\nLINDEX r 1\nLINSERT r BEFORE b n\nRPOP r\nHGETALL r\nHRANDFIELD r 2\nSMEMBERS r\nSPOP r\n" +
		"ZRANGE r 0 -1 WITHSCORES\nZRANK r a\nZINCRBY r 1 a\nZPOPMIN r\nXRANGE r - +\nXINFO STREAM r FULL\nXAUTOCLAIM r g d 0 0\nXADD r * a b\nXTRIM r MAXLEN 1\n" +
		"JSON.GET r $..*\nJSON.DEL r $..[0]\nDUMP r\n"
	f.Fuzz(func(t *testing.T, contents []byte) {
		payload := append([]byte(mark), contents...)
		payload = binary.BigEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload))
		restore := redistest.Frame("RESTORE", "r", "0", string(payload), "REPLACE")
		if !strings.HasPrefix(m.exchange(t, m.RedisAddr(), restore+uses+restore), "+OK") {
			return
		}
		if status, answer, err := m.post("/v1/export", "{}"); status != 200 || err != nil {
			t.Fatalf("one client's key breaks the export: %d %.300s: %v", status, answer, err)
		}
		m.check(t)
	})
}

func FuzzLuaSource(f *testing.F) {
	f.Add(`local t = {1, 2, x = {"a" .. 1}} for k, v in ipairs(t) do t[k] = v * 2 end return {#t, t.x[1], select("#", unpack(t))}`)
	f.Add("#!lua flags=no-writes\nlocal function f(n, ...) if n < 1 then return ... end return f(n - 1, n, ...) end return {pcall(f, 3)}")
	f.Add(`local t = setmetatable({}, {__index = function(_, k) return k end}) table.insert(t, 1, 5) table.sort(t) return table.concat({t[1], t.a, tonumber("0x1f"), tonumber("z", 36)}, ",", 1, 4)`)
	f.Add(`return {string.rep("ab", 3):sub(-4, 5):byte(1, -1), bit.tohex(bit.rol(5, 33), -4), math.fmod(7, 3), redis.sha1hex(""), redis.call("get", "k"), table.remove({1, 2}, 1)}`)
	f.Add("#!lua name=lib\nredis.register_function{function_name = 'f', callback = function() return 1 end, flags = {'no-writes'}}")
	m := start(f)
	f.Fuzz(func(t *testing.T, source string) {
		m.exchange(t, m.RedisAddr(), redistest.Frame("EVAL_RO", source, "0")+redistest.Frame("FUNCTION", "LOAD", "REPLACE", source))
	})
}

// lua runs a script that returns 1 if all is well.
func (m *member) lua(t *testing.T, script string, args ...string) {
	t.Helper()
	const try = `local function try(...)
		local results = {pcall(...)}
		if not results[1] and type(results[2]) == "string" and results[2]:find("runtime error", 1, true) then error(results[2]) end
		return unpack(results, 1, 2)
	end `
	got := m.exchange(t, m.RedisAddr(), redistest.Frame(append([]string{"EVAL_RO", try + script + " return 1", "0"}, args...)...))
	if got != ":1\r\n" && strings.Contains(got, "user_script") { // anything else is a limit, which no pcall catches
		t.Fatalf("%.500s", got)
	}
}

// cjson, cmsgpack and struct.
func FuzzLuaCodecs(f *testing.F) {
	f.Add(`{"a":[1,2.5e3,-0,"\u00e9\ud83d\ude00\n",true,null],"b":{}}`, ">I2c0")
	f.Add("\x93\x01\xa1a\x82\xa1k\xcb\x40\x09\x21\xfb\x54\x44\x2d\x18\xd1\x01\x02\xdc\x00\x01\xc3", "<!4bi4 s d x c3")
	m := start(f)
	f.Fuzz(func(t *testing.T, data, format string) {
		m.lua(t, `for _, codec in ipairs{{cjson.decode, cjson.encode}, {cmsgpack.unpack, cmsgpack.pack}} do
				local decoded, value = try(codec[1], ARGV[1])
				if decoded then
					local encoded, text = try(codec[2], value)
					if encoded then assert(try(codec[1], text)) end
				end
			end
			try(cmsgpack.unpack_one, ARGV[1], #ARGV[2]) try(cmsgpack.unpack_limit, ARGV[1], 2, #ARGV[2])
			try(struct.size, ARGV[2]) try(struct.unpack, ARGV[2], ARGV[1]) try(struct.pack, ARGV[2], 1, -2, ARGV[1], 4.5, ARGV[1])`, data, format)
	})
}

// Patterns, replacements, string.format and numbers.
func FuzzLuaPatterns(f *testing.F) {
	f.Add("key = (a b) 12.5", `^(%w+)%s*=%s*(%b())()%f[%s].-[^%a-z]?(%d*)%1?$`, "%2-%0%%")
	f.Add("0x1p4", `[%]x-]+`, "%5.2f %-10s %q %x %c %+i %g")
	m := start(f)
	f.Fuzz(func(t *testing.T, text, pattern, format string) {
		m.lua(t, `local s, p, f = unpack(ARGV)
			local ok, at = try(string.find, s, p)
			assert(not (ok and at) or at >= 1 and at <= #s + 1)
			try(string.match, s, p, -#f) try(string.gsub, s, p, f) try(function() for _ in s:gmatch(p) do end end)
			try(string.format, f, 1.5, s, s, 255, 65, -3, 1e300) try(tonumber, s) try(tonumber, s, 16)`, text, pattern, format)
	})
}

// A query gets an answer or an error of its own, and never a fault.
func FuzzSearchQuery(f *testing.F) {
	for _, query := range []string{
		`@t|u:(run* | "a ward" -%%nurse%% ~*ing) w'r?n*' 'two words'`, `(one two)=>{$slop: 1; $inorder: true; $weight: 2}`,
		`@g:{a\-1 | "b c" | pre* | *x* | $p | ""} @n:[(1 +inf] @n>=$p @n!=2 @at:[1 2 5 km] ismissing(@n)`,
		`(@v:[VECTOR_RANGE 9 $v]=>{$YIELD_DISTANCE_AS: d} AND *)=>[KNN $p @v $v EF_RUNTIME 1 AS k]=>{$epsilon: 1}`,
	} {
		f.Add(query, false)
		f.Add(query, true)
	}
	m := start(f)
	client := redistest.Dial(f, m.RedisAddr())
	client.Check("FT.CREATE i SCHEMA t TEXT u TEXT NOSTEM g TAG INDEXEMPTY n NUMERIC INDEXMISSING at GEO "+
		"v VECTOR FLAT 6 TYPE INT8 DIM 2 DISTANCE_METRIC COSINE", "OK")
	client.Check(`HSET a t "one nurse running a ward" u "two words" g "a-1,b c" n 2 at 1,2 v ab`, "6")
	client.Check(`HSET b t "two one" g ""`, "2")
	f.Fuzz(func(t *testing.T, query string, first bool) {
		dialect := map[bool]string{true: "1", false: "2"}[first]
		command := redistest.Frame("FT.SEARCH", "i", query, "WITHSCORES", "PARAMS", "4", "p", "2", "v", "aa", "DIALECT", dialect)
		if answer := m.exchange(t, m.RedisAddr(), command); strings.HasPrefix(answer, "-TRYAGAIN") || !strings.ContainsAny(answer[:1], "*-") {
			t.Fatalf("%q gave %q", query, answer)
		}
	})
}
