package demo_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/cli/internal/demo"
	"folkmoot/node/client"
)

// screen is the demo's output. It calls then when cue appears, and holds the demo up meanwhile.
type screen struct {
	text strings.Builder
	cue  string
	then func(shown string)
}

func (s *screen) Write(p []byte) (int, error) {
	s.text.Write(p)
	if s.then != nil && strings.Contains(string(p), s.cue) {
		s.then(s.text.String())
	}
	return len(p), nil
}

// play runs the demo, and checks that it leaves no file behind.
func play(ctx context.Context, t *testing.T, out io.Writer, opts demo.Options) error {
	t.Helper()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	err := demo.Run(ctx, out, opts)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return err
}

// shows checks that the patterns match in order, whatever the spacing and wrapping.
func shows(t *testing.T, output string, patterns ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(output), " ")
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("%q is missing or out of order in:\n%s", pattern, output)
		}
		rest = rest[at[1]:]
	}
}

func showsTheReview(t *testing.T, output string) {
	t.Helper()
	shows(t, output,
		"scripted",
		"security_agent agent contributor", "performance_agent agent contributor", "lead_reviewer agent validator", "maintainer human",
		"session.create pr_42", "3 files, 450 lines",
		`wakes after \d+ ms: analysis_complete from security_agent`,
		`wakes after \d+ ms: analysis_complete from performance_agent`,
		"missing input validation", `an N\+1 query`,
		"team.anticipate rec_1 by security_agent harms performance, which rec_2 by performance_agent serves",
		"con_1 is open, over security and performance",
		`conflict.resolve REFUSED \(precondition\).*that of its own authors is not enough`,
		"security_agent conflict.evidence", "performance_agent conflict.evidence", "con_1 is synthesized",
		`"Eager Loading with Boundary Validation" is staged`, "expires in 168 h",
		"credits security_agent, performance_agent, lead_reviewer",
		`performance_agent pattern.promote REFUSED \(denied\): pattern.promote needs the validator tier`,
		"is active and never expires; discovered by lead_reviewer, validated by maintainer",
		"approve_with_changes from lead_reviewer",
		"The audit trail", "the hash chain is intact",
		"new_agent memory.recall", `memory mem_\d, from performance_agent.*?Order history is slow because of an N\+1 query`,
	)
	_, trail, _ := strings.Cut(output, "The audit trail")
	for _, row := range []string{
		`performance_agent pattern.promote pattern:\S+ redis denied`,
		`maintainer pattern.promote pattern:\S+ http ok`,
		`security_agent session.get \S+ http ok`,
		`performance_agent signal.receive \S+ redis ok`, // the last read of all
	} {
		shows(t, trail, row)
	}
}

func TestOneMember(t *testing.T) {
	var out strings.Builder
	if err := play(t.Context(), t, &out, demo.Options{Members: 1}); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	showsTheReview(t, out.String())
}

func TestThreeMembersGoOnWithoutTheirLeader(t *testing.T) {
	var out strings.Builder
	if err := play(t.Context(), t, &out, demo.Options{Members: 3}); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	showsTheReview(t, out.String())
	shows(t, out.String(), "http m1", "redis m2", "redis m3", "from security_agent", `stops the leader, m\d`, `m\d unreachable`, "from performance_agent")
}

func TestAWeekUnderAContract(t *testing.T) {
	for _, members := range []int{1, 3} {
		var out strings.Builder
		if err := play(t.Context(), t, &out, demo.Options{Story: "contracts", Members: members}); err != nil {
			t.Fatalf("%v, after:\n%s", err, &out)
		}
		shows(t, out.String(),
			"scripted", "contract.apply version 1", "run_3 of monthly is finished",
			`between_reviews goal.add REFUSED \(denied\).*?flag.raise`, "flag_1 to weekly",
			"run_4 is open.*? plan/month/goals.md, version 1", "flag_1 from between_reviews: Two customers",
			`weekly_review doc.write REFUSED \(denied\).*?its writer is monthly; use proposal.open`,
			"prop_1 is open, for director", `\| \+- \[ \] ~~Launch the referral programme~~`,
			`weekly_review proposal.approve REFUSED \(denied\)`, "queue.list proposal prop_1", "prop_1 is approved by founder",
			`run.finish REFUSED \(precondition\).*?gate review`, "queue.list gate run_4", "run_4 of weekly is finished",
			`~~Launch the referral programme~~ \(superseded \S+ by prop_1\)`, "version 2 by weekly_review, through prop_1, approved by founder: Lost edits",
			"weekly_review doc.write doc:plan/month/goals.md redis denied", "the hash chain is intact")
		if stopped := strings.Contains(out.String(), "stops the leader"); stopped != (members == 3) {
			t.Errorf("with %d members, the leader was stopped: %t", members, stopped)
		}
	}
	if err := play(t.Context(), t, io.Discard, demo.Options{Story: "other", Members: 1}); err == nil || !strings.Contains(err.Error(), "demo contracts") {
		t.Errorf("an unknown demo: %v", err)
	}
}

func TestKeepServesAsItSaysUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	shown, ended := make(chan string), make(chan error)
	out := &screen{cue: "Ctrl-C", then: func(text string) { shown <- text }}
	go func() { ended <- play(ctx, t, out, demo.Options{Members: 1, Keep: true}) }()

	var how []string
	select {
	case text := <-shown:
		how = regexp.MustCompile(`FOLKMOOT_URL=(\S+)\n.*FOLKMOOT_TOKEN=\$\(cat '?(.+?)'?\)`).FindStringSubmatch(text)
	case err := <-ended:
		t.Fatalf("it ended by itself: %v", err)
	}
	if how == nil {
		t.Fatalf("it does not say how to connect:\n%s", &out.text)
	}
	token, err := os.ReadFile(how[2])
	call := func(operation, input string) (result json.RawMessage, _ error) {
		c, err := client.New(client.Config{URLs: how[1:2], Token: string(token)})
		if err != nil {
			return nil, err
		}
		defer c.Close()
		err = c.Call(t.Context(), operation, json.RawMessage(input), &result)
		return result, err
	}
	library, callErr := call("pattern.list", `{"status":"active"}`)
	if !strings.Contains(string(library), "Eager Loading") {
		t.Errorf("the library is %s: %v", library, errors.Join(err, callErr))
	}

	queue, _ := call("queue.list", "")
	for _, kind := range []string{"conflict", "escalation", "flag", "gate", "mail", "pattern", "proposal", "task"} {
		if !strings.Contains(string(queue), `"kind":"`+kind+`"`) {
			t.Errorf("no %s waits: %s", kind, queue)
		}
	}
	if trust, _ := call("trust.show", `{"name":"migration_agent"}`); !strings.Contains(string(trust), `"trajectory":5`) {
		t.Errorf("there are not five weeks of history: %s", trust)
	}

	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if _, err := call("whoami", ""); err == nil {
		t.Error("it is still serving")
	}
}

func TestAnInterruptWhileTheLeadWaitsCleansUp(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out := &screen{cue: "session.get", then: func(string) { stop() }}
	if err := play(ctx, t, out, demo.Options{Members: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOtherSizesAreRefused(t *testing.T) {
	for _, members := range []int{-1, 0, 2, 6} {
		if err := play(t.Context(), t, io.Discard, demo.Options{Members: members}); err == nil || !strings.Contains(err.Error(), "3 to 5") {
			t.Errorf("%d members: %v", members, err)
		}
	}
}
