//go:build real

package differential

import (
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// In these, K stands for a key. The reads are the tracking connection's, and the writes anyone's.
var (
	trackingModes = []string{"", "OPTIN", "OPTOUT", "BCAST", "BCAST NOLOOP", "BCAST PREFIX a PREFIX b:1"}
	trackedReads  = []string{
		"GET K", "MGET K K", "HGET K f", "EXISTS K", "PTTL K", "LLEN K", "TYPE K", "SCARD K", "DBSIZE", "PING",
		"CLIENT CACHING yes", "CLIENT CACHING no", "CLIENT TRACKINGINFO",
		"MULTI;STRLEN K;HLEN K;EXEC", "MULTI;GET K;DISCARD", "MULTI;GET K;CLIENT CACHING yes;GET K;EXEC",
	}
	trackedWrites = []string{
		"SET K 1", "SET K 2 NX", "DEL K", "DEL K K", "INCR K", "HSET K f 1", "HDEL K f", "RPUSH K x", "LPOP K", "SADD K m",
		"MSET K 1 K 2", "PERSIST K", "GETDEL K", "MULTI;INCR K;DEL K;EXEC", "SET K 1;FLUSHALL",
	}
)

// Each step's replies must agree, and so must the keys that it invalidates. Redis may split those among more messages.
func TestRealRedisInvalidatesAlike(t *testing.T) {
	addresses := []string{nodetest.Start(t).RedisAddr(), redistest.StartRedis(t).Addr}
	for seed := *firstSeed; seed < *firstSeed+4*uint64(len(trackingModes)); seed++ {
		mode := trackingModes[int(seed)%len(trackingModes)]
		ours, theirs := playTracking(t, addresses[0], mode, seed), playTracking(t, addresses[1], mode, seed)
		for i := range ours {
			if ours[i] != theirs[i] {
				t.Fatalf("-seed %d, tracking with %q:\n%s\nFolkmoot %s\nRedis    %s", seed, mode, strings.Join(ours[:i], "\n"), ours[i], theirs[i])
			}
		}
	}
}

// playTracking returns a line for each step, with its commands, their replies and the keys that were invalidated.
func playTracking(t *testing.T, address, mode string, seed uint64) (lines []string) {
	tracker, other, d := dial(t, address), dial(t, address), newDice(seed)
	defer tracker.conn.Close()
	other.exchange(plain("FLUSHALL"))
	tracker.exchange(plain("HELLO", "3"), plain(strings.Fields("CLIENT TRACKING on "+mode)...))
	for range *length {
		sender, step := tracker, pick(d, trackedReads)
		if d.oneIn(2) {
			sender, step = pick(d, []server{tracker, other}), pick(d, trackedWrites)
		}
		for strings.Contains(step+" ", " K") {
			step = strings.Replace(step, " K", " "+pick(d, []string{"a:1", "a:2", "b:1", "b:2"}), 1)
		}
		line, invalidated := step+" =>", []string{}
		for command := range strings.SplitSeq(step, ";") {
			line += " " + sender.ask(command, &invalidated).String()
		}
		tracker.ask("CLIENT GETREDIR", &invalidated) // which leaves CLIENT CACHING in force
		tracker.ask("CLIENT GETREDIR", &invalidated)
		if slices.Sort(invalidated); slices.Contains(invalidated, "_") { // which covers the rest
			invalidated = []string{"_"}
		}
		lines = append(lines, line+" invalidating "+strings.Join(slices.Compact(invalidated), " "))
	}
	return lines
}

// ask returns the reply to a command, and notes the invalidations that come before it. "_" is that of every key.
func (s server) ask(command string, invalidated *[]string) *value {
	v := s.exchange(plain(strings.Fields(command)...))[0]
	for v.kind == '>' {
		if keys := v.items[1]; keys.items == nil {
			*invalidated = append(*invalidated, keys.String())
		}
		for _, key := range v.items[1].items {
			*invalidated = append(*invalidated, key.text)
		}
		var err error
		if v, err = readValue(s.in); err != nil {
			s.t.Fatal(err)
		}
	}
	return v
}
