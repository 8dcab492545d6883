//go:build real

package differential

import (
	"bufio"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first sequence; each further one takes the next")
	sequences = flag.Uint64("sequences", 100, "how many sequences to run, each in both protocols")
	length    = flag.Int("length", 150, "steps in a sequence")
)

const mostFailures = 25

func TestRealRedisAnswersAlike(t *testing.T) {
	t.Setenv("LC_ALL", "C") // Redis sorts text by its locale
	member := nodetest.Start(t, func(c *node.Config) { c.Clock = nil })
	both := pair{t: t, ours: dial(t, member.RedisAddr()), theirs: dial(t, redistest.StartRedis(t).Addr)}
	both.ours.exchange(plain("AUTH", member.Admin))
	both.theirs.exchange(plain("CONFIG", "SET", "hz", "500")) // so that short timeouts are short

	g, reported := loadGrammar(t), map[string]bool{}
	for seed := *firstSeed; seed < *firstSeed+*sequences && len(reported) < mostFailures; seed++ {
		steps := g.sequence(newDice(seed), *length)
		for _, both.protocol = range []string{"2", "3"} {
			found := both.run(steps)
			if found == nil {
				continue
			}
			if !reported[found.command] {
				reported[found.command] = true
				t.Errorf("-seed %d -sequences 1 -length %d, in RESP%s:\n%s", seed, *length, both.protocol, both.shrink(steps, found))
			}
			break
		}
	}
}

type server struct {
	t    *testing.T
	conn *redistest.Conn
	in   *bufio.Reader
}

func dial(t *testing.T, addr string) server {
	conn := redistest.Dial(t, addr)
	return server{t, conn, bufio.NewReader(conn)}
}

// exchange sends calls as one pipeline.
func (s server) exchange(calls ...call) []*value {
	var frames strings.Builder
	for _, c := range calls {
		frames.WriteString(redistest.Frame(c.sent...))
	}
	s.conn.Send(frames.String())
	_ = s.conn.SetReadDeadline(time.Now().Add(time.Minute))
	replies := make([]*value, len(calls))
	for i, c := range calls {
		var err error
		if replies[i], err = readValue(s.in); err != nil {
			s.t.Fatalf("%s did not answer %s: %v", s.conn.RemoteAddr(), c.sent, err)
		}
	}
	return replies
}

type pair struct {
	t            *testing.T
	ours, theirs server
	protocol     string
}

type mismatch struct{ command, report string }

// run starts from empty servers, and returns the first reply or piece of state that differs.
func (p pair) run(steps []step) *mismatch {
	for _, s := range []server{p.ours, p.theirs} {
		for _, reply := range s.exchange(plain("HELLO", p.protocol), plain("SELECT", "0"), plain("FLUSHALL")) {
			if reply.failed() {
				p.t.Fatalf("emptying %s: %s", s.conn.RemoteAddr(), reply)
			}
		}
	}
	if found := p.compare(slices.Concat(steps...)); found != nil {
		return found
	}
	return p.compare(p.readEverything())
}

func (p pair) compare(calls []call) *mismatch {
	ours, theirs := p.ours.exchange(calls...), p.theirs.exchange(calls...)
	for i, c := range calls {
		if found := judge(c, ours[i], theirs[i]); found != nil {
			return found
		}
	}
	return nil
}

func judge(c call, ours, theirs *value) *mismatch {
	if n := len(c.queued); n > 0 && len(ours.items) == n && len(theirs.items) == n {
		for i, runs := range c.queued {
			if found := judge(plain(runs...), ours.items[i], theirs.items[i]); found != nil {
				return found
			}
		}
		return nil
	}
	reconcile(c.runs, ours, theirs)
	a, b := ours.String(), theirs.String()
	if a == b {
		return nil
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(0, same-120)
	return &mismatch{c.runs.name(), fmt.Sprintf("at %s\n  Folkmoot %.300s\n  Redis    %.300s", c.runs, a[from:], b[from:])}
}

// readEverything returns calls that read all that Redis holds, and show any further key that the member has.
func (p pair) readEverything() (calls []call) {
	var listings []call
	for db := range 16 {
		listings = append(listings, plain("SELECT", strconv.Itoa(db)), plain("KEYS", "*"))
	}
	for i, reply := range p.theirs.exchange(listings...) {
		calls = append(calls, listings[i])
		for _, name := range reply.items {
			key := name.text
			calls = append(calls, plain("TYPE", key), plain("PEXPIRETIME", key), plain("GET", key), plain("HGETALL", key),
				plain("LRANGE", key, "0", "-1"), plain("SMEMBERS", key), plain("ZRANGE", key, "0", "-1", "WITHSCORES"),
				plain("XINFO", "STREAM", key, "FULL", "COUNT", "0"), plain("HPEXPIRETIME", key, "FIELDS", "6", "a", "b", "c", "d", "1", ""))
		}
	}
	return calls
}

// shrink drops the steps that a mismatch does not need, and describes what is left.
func (p pair) shrink(steps []step, found *mismatch) string {
	for size := (len(steps) + 1) / 2; size > 0; size /= 2 {
		for end := len(steps); end > 0; end -= size {
			fewer := slices.Concat(steps[:max(0, end-size)], steps[end:])
			if again := p.run(fewer); again != nil && again.command == found.command {
				steps, found = fewer, again
			}
		}
	}
	var text strings.Builder
	for _, c := range slices.Concat(steps...) {
		fmt.Fprintf(&text, "  %.300s\n", c.sent)
	}
	return text.String() + found.report
}

var bareWord = regexp.MustCompile(`^[!#-&(-~]+$`)

// String gives the command as redis-cli and transcripts take it.
func (w words) String() string {
	shown := slices.Clone(w)
	for i, word := range w {
		if !bareWord.MatchString(word) {
			shown[i] = strconv.Quote(word)
		}
	}
	return strings.Join(shown, " ")
}
