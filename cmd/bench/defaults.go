package main

import (
	"context"
	"math"
)

// defaultTest is one of the tests that redis-benchmark runs when none is named.
type defaultTest struct {
	command string
	stock   *collection // what is put in key before each round, so that every request finds something
	key     string
}

var valueList = collection{add: "RPUSH", element: func(int) []any { return []any{textValue} }}

// The tool's own LRANGE tests would each run its LPUSH test again, so their commands are spelled out.
var redisDefaults = []defaultTest{
	{command: "PING_INLINE"}, {command: "PING_MBULK"}, {command: "SET"}, {command: "GET"}, {command: "INCR"},
	{command: "LPUSH"}, {command: "RPUSH"}, {"LPOP", &valueList, "mylist"}, {"RPOP", &valueList, "mylist"},
	{command: "SADD"}, {command: "HSET"}, {"SPOP", &set, "myset"}, {command: "ZADD"}, {"ZPOPMIN", &zset, "myzset"},
	{command: "LRANGE mylist 0 99"}, {command: "LRANGE mylist 0 299"}, {command: "LRANGE mylist 0 499"}, {command: "LRANGE mylist 0 599"},
	{command: "MSET"}, {command: "XADD"},
}

// defaultTests reports every test, and judges the one in which Folkmoot is furthest behind.
func defaultTests(ctx context.Context, s settings) (results []result, err error) {
	const longestRange = 600
	var servers [2]*server
	for i, u := range []*setup{bolt, durableRedis} {
		if servers[i], err = u.loaded(ctx, s); err != nil {
			return nil, err
		}
		if err := valueList.fill(ctx, servers[i].client, "mylist", longestRange); err != nil {
			return nil, err
		}
	}
	slowest, lowest := result{}, math.Inf(1)
	for _, test := range redisDefaults {
		ours, theirs := test.on(servers[0]), test.on(servers[1])
		if err := takeTurns(ctx, s, ours, theirs); err != nil {
			return nil, err
		}
		r := ours.against(theirs, noTarget)
		r.about = "  " + test.command
		if results = append(results, r); ours.over(theirs) < lowest {
			slowest, lowest = ours.against(theirs, goal{0.55, 0.8}), ours.over(theirs)
			slowest.about = "the slowest of redis-benchmark's default tests: " + test.command
		}
	}
	return append([]result{slowest}, results...), nil
}

func (t defaultTest) on(sv *server) *contender {
	c := load{t.command, manyClients, 1}.on(sv)
	if t.stock != nil {
		c.prepare = func(ctx context.Context, requests int) error { return t.stock.fill(ctx, sv.client, t.key, requests) }
	}
	return c
}
