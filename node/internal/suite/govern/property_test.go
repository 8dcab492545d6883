package govern_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"folkmoot/node/internal/redis/redistest"
)

// The command line overrides these, for a longer search.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// arena is a contract in which all that one identity writes has the same readers. @ stands for a prefix that is new in each trial.
const arena = `
append_only: ["@/goals.md"]
roles:
  director: {human: true}
  top: {decider: director, writes: ["@/goals.md", "@/shared.md#Theme", "key:@:cfg:*"]}
  boss: {decider: director, writes: ["@/hidden/**", "@/shared.md#Budget", "key:@:vault:*"]}
  child: {parent: top, reads: ["@/goals.md", "@/shared.md#Theme", "key:@:cfg:*"], writes: ["@/shared.md#Mine"]}
  clerk: {parent: boss}
  cycle: {decider: director, writes: ["@/week.md"], gates: [review]}
  department: {writes: ["@/ops.md#{self}", "key:@:work:{self}:*"]}
`

const (
	proposer = "child:child,clerk"
	stranger = "stranger:" // an agent steward, who may write whatever no role does
)

// holding is a resource, with its writer and the one other identity, if any, that may read it.
type holding struct{ place, writer, reader string }

var (
	holdings = []holding{
		{"@/goals.md", "top", proposer}, {"@/shared.md#Theme", "top", proposer}, {"key:@:cfg:a", "top", proposer},
		{"@/hidden/a.md", "boss", ""}, {"@/shared.md#Budget", "boss", ""}, {"key:@:vault:a", "boss", ""},
		{"@/shared.md#Mine", proposer, ""}, {"@/week.md", "cycle", ""},
		{"@/ops.md#sales", sales, ""}, {"key:@:work:sales:a", sales, ""}, {"@/ops.md#support", support, ""},
	}
	players  = []string{stranger, proposer, sales, support, "top", "boss", "cycle"}
	headings = []string{"Theme", "Budget", "Mine", "sales", "support", "THEME", "*Budget*", "Sa\u200bles", "Th&#101;me", "Ｍine", "Other", "%"}
	// In these, $ stands for a heading and % for the writer's marker.
	markdownPieces = []string{
		"%", "## $", "# $", "### $", "", "- [ ] %", "- [x] Kept", "$\n---", "$\n===", "---", "===", "   ## $ ##", "    ## $", "> ## $", "- ## $",
		"```", "~~~", "<!--", "-->", "<div>", "<pre>", "x\r## $", "\ufeff## $", "[a]: <", "-", "#",
	}
	keyCommands = []string{
		"SET K %", "DEL K", "GET K", "APPEND K %", "GETDEL K", "GETEX K PX 1", "PEXPIREAT K 1", "RENAME K L", "COPY K L REPLACE", "MOVE K 1",
		"MSET K % L %", "MGET K L", "DUMP K", "SETBIT K 1 0", "BITOP OR K L", "SUNIONSTORE K L", "SORT nothing STORE K", "LCS K L",
		"SWAPDB 0 1", "FLUSHDB", "FLUSHALL", "LPUSH K %",
	}
)

// trial is one sequence of operations on resources of its own.
type trial struct {
	switchboard
	t         *rapid.T
	prefix    string
	run       string
	proposals []string
}

func (r trial) pick(what string, from ...string) string {
	return rapid.SampledFrom(from).Draw(r.t, what)
}

func (r trial) marker(who string) string {
	name, _, _ := strings.Cut(who, ":")
	return r.prefix + "secret" + name
}

func (r trial) markdown(marker string) string {
	lines := rapid.SliceOfN(rapid.SampledFrom(markdownPieces), 0, 6).Draw(r.t, "lines")
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(strings.ReplaceAll(line, "$", r.pick("heading", headings...)), "%", marker)
	}
	return strings.Join(lines, "\n")
}

// spelt returns a holding's place, or one near it, in some spelling.
func (r trial) spelt(h holding) string {
	path, section, _ := strings.Cut(h.place, "#")
	path = r.pick("spelling", path, path, "/"+path, "x/../"+path, strings.ToUpper(path), strings.ReplaceAll(path, "/", `\`), " "+path+"/.")
	return path + "#" + r.pick("section", section, "", r.pick("heading", headings[:len(headings)-1]...))
}

// move draws a command. It is more often than by chance on what the player has a right to, where there is most to get wrong.
func (r trial) move(who string) []string {
	var docs, keys []holding
	for _, h := range holdings {
		weight := 1
		if h.writer == who || who == stranger && strings.Contains(h.place, "#") {
			weight = 4
		}
		if strings.HasPrefix(h.place, "key:") {
			keys = append(keys, h)
		} else {
			docs = append(docs, slices.Repeat([]holding{h}, weight)...)
		}
	}
	place, marker := r.spelt(rapid.SampledFrom(docs).Draw(r.t, "document")), r.marker(who)
	key := func() string { return rapid.SampledFrom(keys).Draw(r.t, "key").place }
	switch kind := r.pick("kind", "write", "write", "write", "write", "read", "redis", "redis", "goal", "run", "propose", "decide"); {
	case kind == "read":
		return []string{r.pick("read", "doc.read", "doc.history", "doc.diff", "goal.list"), at(place)}
	case kind == "redis":
		words := strings.Fields(r.pick("command", keyCommands...))
		for i, word := range words {
			if word == "K" || word == "L" {
				words[i] = r.pick("name", strings.TrimPrefix(key(), "key:"), "@:free:"+who) // a reader may give away what it reads
			}
		}
		return words
	case kind == "goal":
		return []string{"goal.add", at(place, "text", marker+r.markdown(marker))}
	case kind == "run" && who != "cycle":
		operation := r.pick("run", "run.abandon", "run.finish", "run.show", "gate.request", "gate.reject")
		if strings.HasPrefix(operation, "gate") {
			return []string{operation, in("run", r.run, "gate", "review")}
		}
		return []string{operation, in("id", r.run)}
	case kind == "decide" && len(r.proposals) > 0:
		id := r.pick("proposal", r.proposals...)
		return []string{r.pick("decision", "proposal.approve", "proposal.show", "proposal.reject"), in("id", id)}
	case kind == "propose" || who == proposer && rapid.Bool().Draw(r.t, "proposes"):
		return []string{"proposal.open", change(r.pick("target", place, rapid.SampledFrom(holdings[:6]).Draw(r.t, "parent's").place), r.markdown("offered"))}
	}
	return []string{r.pick("write", "doc.write", "doc.append"), at(place, "content", r.markdown(marker), "reason", marker)}
}

// play sends a command, and checks that the reply has no marker from outside the player's read surface.
func (r trial) play(door, who string, words ...string) (outcome, reply string) {
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "@", r.prefix)
	}
	outcome, reply = r.send(door, who, words...)
	for _, h := range holdings {
		if who != h.writer && who != h.reader && strings.Contains(strings.ToLower(reply), r.marker(h.writer)) {
			r.t.Fatalf("%s sent %q, and heard what %s wrote: %s", who, words, h.writer, reply)
		}
	}
	return outcome, reply
}

// state is a holding as its writer reads it.
func (r trial) state(h holding) string {
	if key, isKey := strings.CutPrefix(h.place, "key:"); isKey {
		_, reply := r.play("redis", h.writer, "EVAL_RO", "return {redis.call('DUMP', KEYS[1]), redis.call('PEXPIRETIME', KEYS[1])}", "1", key)
		return reply
	}
	outcome, reply := r.play("redis", h.writer, "doc.read", at(h.place))
	var d struct{ Content string }
	if outcome != "ok" || json.Unmarshal([]byte(reply), &d) != nil {
		return outcome
	}
	return "text: " + d.Content
}

// write is the plainest change that a holding's writer can make.
func (r trial) write(h holding) {
	words := []string{"doc.append", text(h.place, "\n"+r.marker(h.writer))}
	if key, isKey := strings.CutPrefix(h.place, "key:"); isKey {
		words = []string{"SET", key, r.marker(h.writer)}
	}
	if outcome, reply := r.play("redis", h.writer, words...); outcome != "ok" {
		r.t.Fatalf("%s cannot write %s: %s", h.writer, h.place, reply)
	}
}

func TestNoSequenceOfOthersChangesBlocksOrRevealsAResource(t *testing.T) {
	t.Parallel()
	s := switchboard{startFirm(t, ""), map[string]*redistest.Conn{}}
	trials, approved := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		trials++
		r := trial{switchboard: s, t: t, prefix: fmt.Sprintf("t%dx", trials)}
		r.Clock.Advance(31 * 24 * time.Hour) // past the runs and proposals of the last trial
		r.apply(strings.ReplaceAll(arena, "@", r.prefix))
		r.run = r.Do(r.as("cycle"), "run.begin", `{"role":"cycle"}`)["id"].(string)
		states := map[holding]string{}
		for _, h := range holdings {
			if rapid.IntRange(0, 3).Draw(t, "absent") < 3 {
				r.write(h)
			}
		}
		// check lets only those holdings differ that pass.
		check := func(what any, mayDiffer func(holding) bool) {
			for _, h := range holdings {
				now := r.state(h)
				if before, known := states[h]; known && now != before && !mayDiffer(h) {
					t.Fatalf("%q changed %s from\n%q to\n%q", what, h.place, before, now)
				}
				states[h] = now
			}
		}
		check("nothing", nil)

		for range 40 {
			who := r.pick("player", players...)
			words := r.move(who)
			outcome, reply := r.play(r.pick("door", "redis", "http", "multi", "lua"), who, words...)
			t.Logf("%s: %q → %s", who, words, reply)
			check(words, func(h holding) bool { return h.writer == who && outcome == "ok" })
			var p struct{ ID, Path string }
			if words[0] != "proposal.open" || json.Unmarshal([]byte(reply), &p) != nil {
				continue
			}
			if r.proposals = append(r.proposals, p.ID); rapid.Bool().Draw(t, "left open") {
				continue
			}
			if outcome, _ := r.play("redis", "director", "proposal.approve", in("id", p.ID)); outcome == "ok" {
				approved++
				var writers []string
				check(p, func(h holding) bool {
					writers = slices.Compact(append(writers, h.writer))
					return len(writers) == 1 && h.writer != proposer && strings.HasPrefix(strings.ReplaceAll(h.place, "@", r.prefix), p.Path)
				})
			}
		}
		check("a refused approval", func(holding) bool { return false })

		for _, who := range players {
			for _, list := range [][]string{{"doc.list", `{"path":"@/"}`}, {"proposal.list", `{"state":"open"}`}, {"queue.list", "{}"}} {
				r.play("redis", who, list...)
			}
		}
		for _, h := range holdings {
			if states[h] != "invalid" { // its own writer, or an approved proposal, gave it two headings
				r.write(h)
			}
		}
	})
	if approved == 0 {
		t.Error("no proposal was ever approved, so that route went untried")
	}
}
