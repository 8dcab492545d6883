package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

const (
	tooSlow  = "ran for more than 2s"
	tooBig   = "more than 128 MiB of memory"
	mebibyte = "local mib = ('x'):rep(2^20) "
)

// checkStopped runs code after a write and inside pcall, neither of which may help it.
func checkStopped(t *testing.T, c *redistest.Conn, code, why string) {
	t.Helper()
	got := do(c, "EVAL", "redis.call('set', 'k', 1) return select(2, pcall(function() "+code+" end))", "0")
	if !strings.HasPrefix(got, "(error) ERR ") || !strings.Contains(got, why) {
		t.Errorf("%.200s\n got %.200s\nwant %s", code, got, why)
	}
	c.Check(`EVAL "return redis.call('exists', 'k')" 0`, "0")
}

// No script runs out of time, however busy the machine, except in the test of that limit.
var usualMaxTime = sandbox.MaxTime

func init() { sandbox.MaxTime = time.Hour }

// This test is not parallel, because it changes the limit for the whole process.
func TestTimeIsLimitedEvenInsideTheLibrary(t *testing.T) {
	sandbox.MaxTime = usualMaxTime
	t.Cleanup(func() { sandbox.MaxTime = time.Hour })
	for name, code := range map[string]string{
		"loop":       "while true do pcall(function() while true do end end) end",
		"tail calls": "local function f() return f() end xpcall(f, f)",
		"pattern":    "return ('a'):rep(200):gsub(('a*'):rep(30) .. 'b', '')",
		"sort":       "local s, t = ('a'):rep(2^22), {} for i = 1, 1e5 do t[i] = s end while true do table.sort(t) end",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkStopped(t, redistest.Dial(t, nodetest.Start(t).RedisAddr()), code, tooSlow)
		})
	}
}

func TestBulkMemoryAndDepthAreLimited(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	// ballast leaves little room, so that a case reaches the limit soon.
	const ballast = "local ballast = ('x'):rep(120 * 2^20) "
	const wide = mebibyte + "local t = {} for i = 1, 1000 do t[i] = mib end "
	for code, why := range map[string]string{
		"return ('x'):rep(2^30)":                                                                           tooBig,
		"local s = 'x' while true do s = s .. s end":                                                       tooBig,
		ballast + "local t = {} for i = 1, 1e9 do t[i] = {} end":                                           tooBig,
		"local t = {} for i = 1, 1e9 do t[i] = {} t[i][1999999] = 1 end":                                   tooBig,
		"local t = {} for i = 1, 1e9 do t[i] = {[1999999] = 1} end":                                        tooBig,
		mebibyte + "local t = {} for i = 1, 1e9 do t[mib .. i] = 1 t[mib .. i] = nil end":                  tooBig,
		mebibyte + "local f for i = 1, 1e9 do local g, s = f, mib .. i f = function() return g, s end end": tooBig,
		mebibyte + "local function f(...) return f(mib .. 1, ...) end f()":                                 tooBig,
		wide + "table.concat(t)":                                                                           tooBig,
		wide + "cjson.encode(t)":                                                                           tooBig,
		wide + "cmsgpack.pack(t)":                                                                          tooBig,
		wide + "struct.pack(('s'):rep(1000), unpack(t))":                                                   tooBig,
		wide + "string.format(('%s'):rep(1000), unpack(t))":                                                tooBig,
		wide + "return t":                                                tooBig,
		wide + "redis.pcall('del', unpack(t))":                           "a command of more than 64 MiB",
		mebibyte + "mib:gsub('.', mib)":                                  tooBig,
		ballast + "cjson.decode('[' .. ('{\"a\":1},'):rep(1e5) .. '1]')": tooBig,
		"local t = {} t[2e6] = 1 table.insert(t, 1)":                     "a list of more than 2000000 items",
		mebibyte + "for i = 1, 100 do redis.pcall('set', i, mib) end":    "do it in smaller steps",

		"local function f() return 1 + f() end f()":                                 "nested more than 1000 calls",
		"local function f() pcall(f) end f()":                                       "or 32 of pcall",
		"local function f() string.gsub('a', '.', f) end f()":                       "nested more than 1000 calls",
		"return setmetatable({}, {__index = function(t, k) return t[k] + 1 end}).x": "nested more than 1000 calls",
		"local t = {} t[1] = t return t":                                            "returned tables nested more than 1000",
		"local t = {} t[1] = t cjson.encode(t)":                                     "data nested more than 1000",
		"cjson.decode(('['):rep(1e6))":                                              "data nested more than 1000",
		"cmsgpack.unpack(('\\145'):rep(1e6))":                                       "data nested more than 1000",
		"('a'):rep(1e5):find(('a?'):rep(1e5))":                                      "more than 1000 repeats",
	} {
		checkStopped(t, c, code, why)
	}
}

func TestGarbageAndSharedStringsDoNotCount(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	c.Send(redistest.Frame("EVAL", mebibyte+"local t, n = {}, 0 for i = 1, 160 do t[i] = mib n = n + #(mib .. '.') end return n", "0"))
	c.Expect(fmt.Sprint(160 * (1<<20 + 1)))
}

func TestSourceIsLimited(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	var constants strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&constants, "%d,", i)
	}
	for why, code := range map[string]string{
		"1048576 bytes":          strings.Repeat(" ", 1<<20),
		"100000 tokens":          "return " + strings.Repeat("(", 500_000),
		"1000 levels of nesting": "return " + strings.Repeat("{", 5000) + strings.Repeat("}", 5000),
		"10000 distinct":         "return {" + constants.String() + "}",
		"2000 functions":         "return {" + strings.Repeat("function() end,", 2001) + "}",
		"25000 fields":           "return {" + strings.Repeat("1,", 25_001) + "}",
	} {
		checkStopped(t, c, code, why)
	}
}
