package govern_test

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
)

// ruleCase is one call under the example contract. The command is an operation with its JSON, or a Redis
// command. The reply must have the words, or must lack them if they start with "!".
type ruleCase struct{ who, command, input, outcome, words string }

func review(role, run string, outputs ...string) (cases []ruleCase) {
	cases = append(cases, ruleCase{role, "run.begin", in("role", role), "ok", run})
	for _, path := range outputs {
		cases = append(cases, ruleCase{role, "doc.write", at(path, "content", "- [ ] Goal of "+role+"\n"), "ok", ""})
	}
	gate := in("run", run, "gate", "review")
	return append(cases,
		ruleCase{role, "run.finish", in("id", run), "precondition", "gate review"},
		ruleCase{role, "gate.request", gate, "ok", "pending"},
		ruleCase{role, "gate.approve", gate, "denied", "human"},
		ruleCase{"director", "gate.approve", gate, "ok", "approved"},
		ruleCase{role, "run.finish", in("id", run), "ok", "finished"})
}

func text(place, content string) string { return at(place, "content", content) }

func change(place, content string) string { return at(place, "content", content, "reason", "why") }

const (
	monthGoals = "plan/month/goals.md"
	sales      = "sales:department"
	support    = "support:department"
)

// ruleCases run in order, each on what the ones before have left.
var ruleCases = []struct {
	rule  string
	cases []ruleCase
}{
	{"a review waits for its input", []ruleCase{{"quarterly", "run.begin", `{"role":"quarterly"}`, "precondition", "plan/year/objectives.md is missing"}}},
	{"the year", review("yearly", "run_1", "plan/year/objectives.md")},
	{"the quarter", review("quarterly", "run_2", "plan/quarter/okrs.md")},
	{"the month", review("monthly", "run_3", monthGoals, "plan/month/notes.md")},
	{"a review's input is its parent's output, and nothing higher", []ruleCase{
		{"weekly", "run.begin", `{"role":"weekly"}`, "ok", monthGoals},
		{"weekly", "doc.read", at(monthGoals), "ok", "Goal of monthly"},
		{"weekly", "doc.read", at("plan/month/notes.md"), "denied", "outside the read surface"},
		{"weekly", "doc.read", at("plan/quarter/okrs.md"), "denied", "outside the read surface"},
		{"weekly", "doc.history", at("plan/week/../year/objectives.md"), "denied", "outside the read surface"},
		{"weekly", "doc.list", "{}", "ok", "!okrs"},
	}},
	{"it changes only the documents that it owns", []ruleCase{
		{"weekly", "doc.write", text("plan/week/focus.md", "Focus."), "ok", "run_4"},
		{"weekly", "doc.write", text(monthGoals, "x"), "denied", "its writer is monthly; use proposal.open"},
		{"weekly", "doc.append", text(`PLAN\week/../Month//goals.md`, "x"), "denied", "its writer is monthly"},
		{"weekly", "doc.write", text("plan/day/today.md", "x"), "denied", "its writer is daily"},
		{"weekly", "doc.write", text("elsewhere.md", "x"), "denied", "not among"},
		{"director", "doc.write", text("plan/week/focus.md", "x"), "denied", "its writer is weekly"},
		{"monthly", "doc.append", text(monthGoals, "x"), "denied", "only inside a run"},
	}},
	{"its proposals go to its parent only", []ruleCase{
		{"weekly", "proposal.open", change("plan/quarter/okrs.md", "x"), "denied", "parent only"},
		{"weekly", "proposal.open", change("plan/day/today.md", "x"), "denied", "parent only"},
		{"weekly", "proposal.open", change(monthGoals, "- [ ] Better goal\n"), "ok", "prop_1"},
		{"weekly", "proposal.approve", `{"id":"prop_1"}`, "denied", "own proposal"},
		{"monthly", "proposal.approve", `{"id":"prop_1"}`, "denied", "its decider is director"},
		{"daily", "proposal.show", `{"id":"prop_1"}`, "not_found", "!Better"},
		{"director", "proposal.approve", `{"id":"prop_1"}`, "ok", "approved"},
	}},
	{"goals are never deleted", []ruleCase{
		{"monthly", "doc.read", at(monthGoals), "ok", "~~Goal of monthly~~ (superseded 2030-01-01 by prop_1)"},
		{"monthly", "run.begin", `{"role":"monthly"}`, "ok", "run_5"},
		{"monthly", "doc.write", text(monthGoals, "- [ ] Better goal\n"), "denied", "append-only"},
		{"monthly", "goal.add", at(monthGoals, "text", "abc"), "ok", "goal_ba7816bf8f"},
		{"monthly", "goal.done", at(monthGoals, "id", "goal_ba7816bf8f"), "ok", "2030-01-01"},
		{"monthly", "doc.read", at(monthGoals), "ok", "[x] abc (done 2030-01-01)"},
	}},
	{"a session between reviews records narrative and decisions, and leaves a flag", []ruleCase{
		{"adhoc", "doc.write", text("state/strategic.md#Narrative", "A story."), "ok", ""},
		{"adhoc", "doc.append", text("decisions.md", "Decided."), "ok", ""},
		{"adhoc", "doc.write", text("decisions.md", "Undone."), "denied", "only add"},
		{"adhoc", "goal.add", at(monthGoals, "text", "x"), "denied", "flag.raise"},
		{"adhoc", "doc.write", text("plan/week/focus.md", "x"), "denied", "flag.raise"},
		{"adhoc", "proposal.open", change(monthGoals, "x"), "denied", "flag.raise"},
		{"adhoc", "flag.raise", `{"to":"quarterly","text":"Look at churn."}`, "ok", ""},
		{"quarterly", "run.begin", `{"role":"quarterly"}`, "ok", "Look at churn."},
	}},
	{"strategy is published downwards, each part by one writer", []ruleCase{
		{"monthly", "doc.write", text("state/strategic.md#Theme", "Reliability."), "ok", ""},
		{"weekly", "doc.write", text("state/strategic.md#Priorities", "Sync."), "ok", ""},
		{"weekly", "doc.write", text("state/strategic.md#Theme", "x"), "denied", "its writer is monthly"},
		{"weekly", "doc.write", text("state/strategic.md#Priorities", "x\n\nTheme\n---\ny"), "denied", "Theme"},
		{"weekly", "doc.write", text("state/strategic.md", "## Priorities\nSync first.\n"), "ok", ""},
		{sales, "doc.read", at("state/strategic.md"), "ok", "Reliability."},
		{sales, "doc.write", text("state/strategic.md#Priorities", "x"), "denied", "its writer is weekly"},
	}},
	{"departments report upwards, each part by one writer", []ruleCase{
		{sales, "doc.write", text("state/operational.md#sales", "Nine deals."), "ok", ""},
		{support, "doc.write", text("state/operational.md#support", "Few tickets."), "ok", ""},
		{support, "doc.write", text("state/operational.md#Sales", "x"), "denied", "mail.send"},
		{support, "doc.read", at("state/operational.md"), "ok", "!Nine"},
		{"weekly", "doc.read", at("state/operational.md"), "ok", "Nine deals."},
		{"weekly", "doc.write", text("state/operational.md#sales", "x"), "denied", "department"},
		{sales, "SET work:sales:lead acme", "", "ok", ""},
		{support, "SET work:sales:lead x", "", "denied", "department"},
		{support, "GET work:sales:lead", "", "denied", "!acme"},
		{"steward:", "DEL work:sales:lead", "", "denied", ""},
		{support, "KEYS *", "", "ok", "!sales"},
		{sales, "GET work:sales:lead", "", "ok", "acme"},
	}},
	{"a dashboard is no role's input", []ruleCase{
		{"dashboard", "doc.read", at("state/operational.md"), "ok", "Nine deals."},
		{"dashboard", "doc.write", text("dashboard/today.md", "All well."), "ok", ""},
		{"dashboard", "doc.write", text("plan/week/focus.md", "x"), "denied", "its writer is weekly"},
		{"director", "doc.read", at("dashboard/today.md"), "ok", "All well."},
		{"weekly", "doc.read", at("dashboard/today.md"), "denied", "a view"},
		{"both:dashboard,marketing", "doc.read", at("dashboard/today.md"), "denied", "a view"},
	}},
	{"no agent changes its mandate, its roles or the contract", []ruleCase{
		{"director", "doc.write", text("company/mandate.md", "Write posts."), "ok", ""},
		{"marketing", "doc.read", at("company/mandate.md"), "ok", "Write posts."},
		{"marketing", "doc.write", text("company/mandate.md", "x"), "denied", "use proposal.open"},
		{"steward:", "doc.write", text("company/mandate.md", "x"), "denied", "its writer is director"},
		{"steward:", "contract.apply", `{"content":"roles: {}"}`, "denied", "human"},
		{"steward:", "identity.update", `{"name":"steward","roles":["director"]}`, "denied", "human"},
		{"marketing", "proposal.open", change("company/mandate.md", "Buy ads."), "ok", "prop_2"},
		{"marketing", "proposal.approve", `{"id":"prop_2"}`, "denied", "own proposal"},
		{"director", "proposal.approve", `{"id":"prop_2"}`, "ok", ""},
		{"marketing", "doc.read", at("company/mandate.md"), "ok", "Buy ads."},
	}},
}

// switchboard sends commands for the identities of a firm, each on a connection of its own.
type switchboard struct {
	firm
	conns map[string]*redistest.Conn
}

var redisRefusal = regexp.MustCompile(`^\[?\(error\) (\w+) `)

// send takes "redis", "multi", "lua", or "http", which leaves to Redis's protocol the commands that only that has.
func (s switchboard) send(door, who string, words ...string) (outcome, reply string) {
	if door == "http" && strings.Contains(words[0], ".") {
		body, err := s.Post(s.as(who), words[0], words[1])
		if refusal, ok := errors.AsType[*op.Error](err); ok {
			return string(refusal.Kind), refusal.Message
		}
		return "ok", string(body)
	}
	c := s.conns[who]
	if c == nil {
		c = redistest.Dial(s.t, s.RedisAddr())
		c.Check("AUTH "+s.as(who), "OK")
		s.conns[who] = c
	}
	switch door {
	case "multi":
		c.Send(redistest.Frame("MULTI") + redistest.Frame(words...) + redistest.Frame("EXEC"))
		c.Expect("OK")
		queued, done := c.Reply(), c.Reply()
		reply = cmp.Or(strings.TrimPrefix(queued, "QUEUED"), done)
	case "lua":
		words = append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, words...)
		fallthrough
	default:
		c.Send(redistest.Frame(words...))
		reply = c.Reply()
	}
	code := redisRefusal.FindStringSubmatch(reply)
	if code == nil {
		unquoted, _ := strconv.Unquote(strings.Trim(reply, "[]"))
		return "ok", cmp.Or(unquoted, reply)
	}
	for _, kind := range op.Kinds {
		if kind.RedisPrefix == code[1] {
			return string(kind.Kind), reply
		}
	}
	return code[1], reply
}

func TestEveryRuleOfTheExampleHoldsThroughEveryDoor(t *testing.T) {
	t.Parallel()
	for _, door := range []string{"http", "redis", "multi", "lua"} {
		t.Run(door, func(t *testing.T) {
			t.Parallel()
			s := switchboard{startFirm(t, example(t)), map[string]*redistest.Conn{}}
			for _, group := range ruleCases {
				for _, c := range group.cases {
					words := strings.Fields(c.command)
					if c.input != "" {
						words = append(words, c.input)
					}
					outcome, reply := s.send(door, c.who, words...)
					if wanted, absent := strings.CutPrefix(c.words, "!"); outcome != c.outcome || strings.Contains(reply, wanted) == absent {
						t.Errorf("%s: %s sent %s\n got %s: %s\nwant %s: %s", group.rule, c.who, words, outcome, reply, c.outcome, c.words)
					}
				}
			}
		})
	}
}
