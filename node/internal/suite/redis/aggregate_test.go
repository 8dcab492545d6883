package redis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// withOneKey returns a connection to a member whose index i has one key.
func withOneKey(t *testing.T) *redistest.Conn {
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	c.Check("FT.CREATE i SCHEMA n NUMERIC absent NUMERIC s TEXT digits TAG place GEO", "OK")
	c.Check(`HSET k n 7 s "Hello world" digits 12 place -3.1883,55.9533`, "4")
	return c
}

func TestExpressionsOfAnAggregation(t *testing.T) {
	t.Parallel()
	c := withOneKey(t)
	for _, test := range [][2]string{
		{`1 + 2 * 3 - 8 / 4 / 2`, `"6"`},
		{`(1+2)*@n-1`, `"20"`},
		{`2 ^ 3 ^ 2 + -2 ^ 2 + 2 ^ -1`, `"516.5"`},
		{`@n % 4 + .5e1`, `"8"`},
		{`0.1 + 0.2`, `"0.3"`},
		{`format('%s %s %s', 1 / 0, -inf, 0 / 0)`, `"inf -inf nan"`},
		{`@digits + 1`, `"13"`},
		{`@s * 2`, `(nil)`},
		{`@absent + 1`, `(nil)`},
		{`1 || 0 && 0`, `"1"`},
		{`!@n == 8 && !0`, `"1"`},
		{`format('%s%s%s%s%s%s', @n < 7, @n <= 7, @n > 7, @n >= 7, @n == 7, @n != 7)`, `"010110"`},
		{`format('%s%s%s', @digits > 9, @digits > '9', @s == "Hello world")`, `"101"`},
		{`format('%s%s%s%s', @absent < 1, @absent > 1, @absent != 1, @absent == NULL)`, `"0011"`},
		{`format('%s%s', exists(@n), exists(@absent))`, `"10"`},
		{`case(@n > 9, 'many', 'it\'s few')`, `"it's few"`},
		{`abs(-2) + ceil(0.1) * 10 + floor(1.9) * 100 + sqrt(1e6) + log2(8) + log(exp(4))`, `"1119"`},
		{`format('%s %s 5%% %s', UPPER(@s), lower(@s), @absent)`, `"HELLO WORLD hello world 5% (null)"`},
		{`format('%s %s', 1)`, `(nil)`},
		{`format('%s%s%s', startswith(@s, 'He'), contains(@s, 'l'), strlen(@s))`, `"1311"`},
		{`format('%s|%s|%s|%s', substr(@s, 1, 3), substr(@s, -5, -1), substr(@s, 99, 1), substr(@s, -99, 2))`, `"ell|world||He"`},
		{`split(' a, b,,c ')`, `["a", "b", "c"]`},
		{`split('-a-;b.c', ';.', '-')`, `["a", "b", "c"]`},
		{`to_number('1e2') + strlen(to_str(100))`, `"103"`},
		{`timefmt(1709213107)`, `"2024-02-29T13:25:07Z"`},
		{`timefmt(minute(1709213107), '%T')`, `"13:25:00"`},
		{`format('%s %s %s', timefmt(hour(1709213107)), day(1709213107), timefmt(month(1709213107), '%F'))`, `"2024-02-29T13:00:00Z 1709164800 2024-02-01"`},
		{`format('%s %s %s', year(1709213107), monthofyear(1709213107), dayofyear(1709213107))`, `"2024 1 59"`},
		{`format('%s %s', dayofmonth(1709213107), dayofweek(1709213107))`, `"29 4"`},
		{`parsetime('29.02.2024', '%d.%m.%Y')`, `"1709164800"`},
		{`parsetime('soon', '%Y')`, `(nil)`},
		{`year(1e300)`, `(nil)`},
		{`floor(geodistance(@place, -21.9426, 64.1466) / 100)`, `"13745"`},
		{`geodistance('1,2', '1, 2')`, `"0"`},
		{`geodistance(@place, @s)`, `(nil)`},
	} {
		c.Send(redistest.Frame("FT.AGGREGATE", "i", "*", "APPLY", test[0], "AS", "x", "GROUPBY", "0", "REDUCE", "FIRST_VALUE", "1", "@x", "AS", "x"))
		if got := c.Reply(); got != `[1, ["x", `+test[1]+"]]" {
			t.Errorf("%s gave %s, want %s", test[0], got, test[1])
		}
	}
	for source, want := range map[string]string{
		`1 +`:             "offset 3 near '': expected a number",
		`1 2`:             "offset 2 near '2': expected an operator",
		`(1`:              "expected )",
		`@n = 1`:          "near '='",
		`'open`:           "the quote is not closed",
		`round(1)`:        "Unknown function name 'round'",
		`abs(1, 2)`:       "wrong number of arguments for abs",
		`matched_terms()`: "matched_terms is not supported",
	} {
		c.Send(redistest.Frame("FT.AGGREGATE", "i", "*", "FILTER", source))
		if got := c.Reply(); !strings.HasPrefix(got, "(error) ERR Syntax error") || !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", source, got, want)
		}
	}
}

func TestAnAggregationHasLimits(t *testing.T) {
	t.Parallel()
	c := withOneKey(t)
	repeat := func(times int, words ...string) []string { return slices.Repeat(words, times) }
	megabyte := []string{"APPLY", "'" + strings.Repeat("x", 1024) + "'", "AS", "x", "APPLY", "format('" + strings.Repeat("%s", 1024) + "'" + strings.Repeat(",@x", 1024) + ")", "AS", "x"}
	for want, steps := range map[string][]string{
		"nest at most 100 deep":    {"FILTER", strings.Repeat("(", 100) + "1" + strings.Repeat(")", 100)},
		"at most 256 KiB":          {"FILTER", strings.Repeat(" ", 256<<10) + "1"},
		"at most 1000 steps":       repeat(1001, "FILTER", "1"),
		"at most 1000 reducers":    append([]string{"GROUPBY", "0"}, repeat(1001, "REDUCE", "COUNT", "0")...),
		"at most 3000":             append([]string{"LOAD", "3001"}, repeat(3001, "n")...),
		"from 0 to 1000":           {"GROUPBY", "0", "REDUCE", "RANDOM_SAMPLE", "2", "@n", "1001"},
		"at most 1024 bytes":       {"FILTER", "timefmt(0, '" + strings.Repeat("x", 1025) + "')"},
		"more than 256 MiB":        slices.Concat(megabyte, repeat(300, "APPLY", "@x", "AS", "x")),
		"more than 100000000 step": append(slices.Clone(megabyte), "FILTER", strings.Repeat("@x&&", 2000)+"1"),
	} {
		c.Send(redistest.Frame(append([]string{"FT.AGGREGATE", "i", "*"}, steps...)...))
		if got := c.Reply(); !strings.HasPrefix(got, "(error) ERR") || !strings.Contains(got, want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}

func TestAnAggregationLeavesOutKeysThatTheCallerMayNotRead(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("FT.CREATE i SCHEMA n NUMERIC v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2", "OK")
	c.Check("HSET chart:MRN-1 n 1 v aaaa", "2")
	c.Check("HSET chart:MRN-2 n 10 v bbbb", "2")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}"}`)
	c.Check("AUTH "+m.Agent("nurse", "contributor"), "OK")
	m.Do(m.Admin, "access.grant", `{"to":"nurse","subject":"MRN-1"}`)

	c.Check("FT.AGGREGATE i * GROUPBY 0 REDUCE COUNT 0 AS keys REDUCE SUM 1 @n AS sum", `[1, ["keys", "1", "sum", "1"]]`)
	c.Check("FT.HYBRID i SEARCH * VSIM @v $v LOAD 1 @__key PARAMS 2 v bbbb", `[total_results, 1, results, [["__key", "chart:MRN-1"]], …`)
	nodetest.Eventually(t, "the trail has both reads under the subject", func() bool {
		trail := fmt.Sprint(m.Do(m.Admin, "audit.list", `{"subject":"MRN-1"}`))
		return strings.Contains(trail, "ft.aggregate") && strings.Contains(trail, "ft.hybrid")
	})
}

// A count can tell what one person's keys hold, though it shows none of them.
func TestACountOfFewPeopleIsAuditedUnderEach(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, m.Admin)
	c.Check("FT.CREATE i SCHEMA n NUMERIC", "OK")
	fillHashes(c, "chart:", 101)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}"}`)
	c.Check("FT.SEARCH i '@n:[1 101]' LIMIT 0 0", "[101]")
	c.Check("FT.SEARCH i '@n:[1 100]' LIMIT 0 0", "[100]")
	c.Check("FT.AGGREGATE i '@n:[7 7]' GROUPBY 0 REDUCE COUNT 0 AS n", `[1, ["n", "1"]]`)
	c.Check("HGET chart:7 n", `"7"`)
	nodetest.Eventually(t, "the trail has the last read", func() bool {
		return strings.Contains(fmt.Sprint(m.Do(m.Admin, "audit.list", `{"subject":"7"}`)), "hget")
	})
	m.WantTrail(`{"subject":"7"}`, `[{"op":"ft.search"},{"op":"ft.aggregate"},{"op":"hget"}]`)
}
