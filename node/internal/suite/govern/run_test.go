package govern_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

const dayLong = 24 * time.Hour

func (f firm) beginRun(who string, pairs ...any) string {
	f.t.Helper()
	_, role, named := strings.Cut(who, ":")
	if !named {
		role = who
	}
	return f.Do(f.as(who), "run.begin", in(append(pairs, "role", role)...))["id"].(string)
}

func atGate(run, gate string, pairs ...any) string {
	return in(append(pairs, "run", run, "gate", gate)...)
}

func (f firm) passGate(who, run, gate string) {
	f.t.Helper()
	f.Want(f.as(who), "gate.request", atGate(run, gate), `{"state":"pending"}`)
	f.Want(f.as("director"), "gate.approve", atGate(run, gate), `{"state":"approved","decided_by":"director"}`)
}

// waitAtGate asks with a wait, and returns once the director has the request. The result is state/reason, or the refusal.
func (f firm) waitAtGate(who, run, gate string) <-chan string {
	f.t.Helper()
	token, result := f.as(who), make(chan string, 1)
	go func() {
		if g, err := f.Try(token, "gate.request", atGate(run, gate, "wait", "1h")); err != nil {
			result <- err.Error()
		} else {
			result <- fmt.Sprint(g["state"], "/", g["reason"])
		}
	}()
	nodetest.Eventually(f.t, "the request is in the queue", func() bool {
		return len(f.Do(f.as("director"), "queue.list", "")["items"].([]any)) > 0
	})
	return result
}

func (f firm) wantWoken(result <-chan string, words string) {
	f.t.Helper()
	if got := <-result; !strings.Contains(got, words) {
		f.t.Errorf("the waiter heard %q, want …%s…", got, words)
	}
}

func TestRunsGoFromYearlyToDaily(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	f.WantError(f.as("daily"), "run.begin", in("role", "yearly"), "denied", "does not hold the role yearly")
	f.WantError(f.as("daily"), "run.begin", in("role", "hourly"), "not_found", "no role")
	f.WantError(f.as("quarterly"), "run.begin", in("role", "quarterly"), "precondition", "plan/year/objectives.md is missing")

	chain := [][]string{
		{"yearly", "plan/year/objectives.md"}, {"quarterly", "plan/quarter/okrs.md"}, {"monthly", "plan/month/goals.md"},
		{"weekly", "plan/week/focus.md", "plan/week/log.md"}, {"daily", "plan/day/notes.md"},
	}
	inputs := `[]`
	for i, level := range chain {
		role, paths, token := level[0], level[1:], f.as(level[0])
		f.refuseWrite(role, paths[0], "early", "only inside a run")
		run := f.Want(token, "run.begin", in("role", role), `{"state":"open","flags":[],"gates":["review"],"inputs":`+inputs+`}`)["id"].(string)
		f.WantError(f.as(role+"2:"+role), "run.begin", in("role", role), "conflict", run)
		for _, path := range paths {
			if role != "daily" {
				f.WantError(token, "run.finish", in("id", run), "precondition", path+" was not written in this run")
			}
			f.write(role, path, "- [ ] a goal of "+role+"\n")
		}
		f.WantError(token, "run.finish", in("id", run), "precondition", "the gate review was not passed")
		f.passGate(role, run, "review")
		if i+1 < len(chain) {
			child := chain[i+1][0]
			f.WantError(f.as(child), "run.begin", in("role", child), "precondition", paths[0]+" is unapproved ("+run)
		}
		f.WantError(f.as("director"), "run.finish", in("id", run), "denied", "only its runner")
		f.Want(token, "run.finish", in("id", run), `{"state":"finished"}`)
		f.refuseWrite(role, paths[0], "late", "only inside a run")
		inputs = `[{"path":"` + paths[0] + `","version":1,"approved":true}]`
	}

	f.Clock.Advance(9 * dayLong)
	f.Restart()
	f.WantError(f.as("daily"), "run.begin", in("role", "daily"), "precondition", "plan/week/focus.md is outdated (9d old, and may be 8d)")
	f.beginRun("weekly")
	f.Want(f.Admin, "run.list", in("role", "weekly"), `{"items":[{"state":"finished"},{"state":"open"}]}`)
}

const editorial = `
roles:
  director: {human: true, reads: ["**"]}
  author: {decider: director, writes: [book/**, "shared.md#Plot", "shared.md#Cast"], produces: ["shared.md#Plot"], gates: [draft, final]}
  critic: {decider: director, writes: ["shared.md#Notes"]}
  printer: {reads: [book/**], writes: [print/**], requires: [book/a.md, book/b.md, {path: book/c.md, fresh: 1h}]}
  diarist: {decider: director, writes: ["diary/{self}.md"], gates: [final]}
`

func TestRunNamesEachInputThatItLacks(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	run := f.beginRun("author")
	f.write("author", "book/b.md", "b")
	f.write("author", "book/c.md", "c")
	f.Clock.Advance(2 * time.Hour)
	f.WantError(f.as("printer"), "run.begin", in("role", "printer"), "precondition", "book/a.md is missing; book/b.md is unapproved ("+
		run+" of author wrote it, and is lapsed); book/c.md is outdated (2h0m0s old, and may be 1h0m0s); book/c.md is unapproved")
}

func TestGatesGoInOrderAndTheLastCoversEveryWrite(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	run, author := f.beginRun("author"), f.as("author")
	f.write("author", "shared.md#Cast", "Ada")
	f.WantError(author, "gate.request", atGate(run, "final"), "precondition", "gates go in order")
	f.WantError(author, "gate.request", atGate(run, "other"), "not_found", "no gate")
	f.WantError(f.as("director"), "gate.approve", atGate(run, "draft"), "precondition", "has not asked")
	f.passGate("author", run, "draft")
	f.passGate("author", run, "final")
	f.WantError(author, "run.finish", in("id", run), "precondition", "shared.md#Plot was not written")
	f.write("author", "shared.md#plot", "A storm.")
	f.WantError(author, "run.finish", in("id", run), "precondition", "cannot finish: the gate final was approved before the run's last write")
	f.Want(author, "gate.request", atGate(run, "draft"), `{"state":"approved"}`)
	f.passGate("author", run, "final")
	f.Do(author, "run.finish", in("id", run))
	f.WantError(author, "run.renew", in("id", run), "conflict", "has finished")
}

func TestGateIsDecidedByAnotherPerson(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	both := f.as("both:author,director")
	run := f.Do(both, "run.begin", in("role", "author"))["id"].(string)
	f.Do(both, "gate.request", atGate(run, "draft"))
	posing := f.Do(f.Admin, "identity.add", in("name", "posing", "tier", "steward", "roles", []string{"director"}))["token"].(string)
	for token, words := range map[string]string{
		both: "their own run", f.as("peer:author,director"): "no role grades its own run", f.Admin: "the decider of author is director", posing: "human",
	} {
		f.WantError(token, "gate.approve", atGate(run, "draft"), "denied", words)
		f.WantError(token, "gate.reject", atGate(run, "draft"), "denied", words)
		f.Want(token, "queue.list", "", `{"items":[]}`)
	}
	f.WantError(f.as("critic"), "run.abandon", in("id", run), "denied", "only its runner, its decider")
	f.Want(f.as("director"), "queue.list", "", `{"items":[{"kind":"gate","id":"run_1","from":"both"}]}`)
	f.Do(f.as("director"), "gate.approve", atGate(run, "draft"))
	f.WantError(f.as("director"), "gate.reject", atGate(run, "draft"), "conflict", "already approved")
}

func TestGateApprovalCoversWhatWasShown(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	f.write("critic", "shared.md#Notes", "Too long.")
	run, author, director := f.beginRun("author"), f.as("author"), f.as("director")
	f.write("author", "book/a.md", "one\n")
	f.write("author", "book/a.md", "one\ntwo\n")
	f.write("author", "shared.md#Plot", "A storm.")
	f.Want(author, "gate.request", atGate(run, "draft"), `{"request":1}`)
	f.Want(author, "gate.request", atGate(run, "draft"), `{"request":1}`)
	f.refuseWrite("author", "book/a.md", "three", "waits at the gate draft")

	f.Want(director, "run.show", in("id", run), `{"changes":[{"path":"book/a.md","from":0,"to":2},{"path":"shared.md","from":1,"to":2}]}`)
	f.Want(author, "run.show", in("id", run), `{"changes":[{"path":"book/a.md"},{"path":"shared.md","from":0,"to":2}]}`)
	if diff := f.Do(director, "doc.diff", at("book/a.md", "from", 0, "to", 2))["diff"].(string); !strings.Contains(diff, "+one\n+two\n") {
		t.Errorf("the diff of a new document is\n%s", diff)
	}

	f.write("critic", "shared.md#Notes", "Too short.")
	f.WantError(director, "gate.approve", atGate(run, "draft"), "conflict", "shared.md changed after")
	f.Want(author, "gate.request", atGate(run, "draft"), `{"request":2}`)
	f.WantError(director, "gate.approve", atGate(run, "draft", "if_request", 1), "conflict", "request 2, not 1")
	f.Do(director, "gate.reject", atGate(run, "draft", "if_request", 2, "reason", "no storms"))
	f.Want(f.as("critic"), "run.show", in("id", run), `{"changes":[],"gates":[{"state":"rejected","reason":null},{"state":"unrequested"}]}`)

	f.Want(author, "gate.request", atGate(run, "draft"), `{"state":"rejected","decided_by":"director","reason":"no storms"}`)
	f.Want(author, "gate.request", atGate(run, "draft", "again", 2), `{"state":"pending","request":3}`)
	f.Do(director, "gate.reject", atGate(run, "draft"))
	f.write("author", "shared.md#Plot", "A calm.")
	f.passGate("author", run, "draft")
}

func TestGateHoldsItsRunOpenForAWeek(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	run := f.beginRun("author", "lease", "1m")
	woken := f.waitAtGate("author", run, "draft")
	f.WantTrail(in("op", "gate.request"), `[{"actor":"author","outcome":"ok"}]`)
	f.Clock.Advance(6 * dayLong)
	f.Do(f.as("director"), "gate.reject", atGate(run, "draft", "reason", "empty"))
	f.wantWoken(woken, "rejected/empty")

	f.Clock.Advance(59 * time.Second)
	f.write("author", "book/a.md", "one")
	woken = f.waitAtGate("author", run, "draft")
	f.Clock.Advance(7 * dayLong)
	f.Want(f.Admin, "run.show", in("id", run), `{"state":"lapsed","waits_at":null}`)
	f.wantWoken(woken, "run_1 lapsed")
	f.Want(f.as("director"), "queue.list", "", `{"items":[]}`)
	f.WantError(f.as("director"), "gate.approve", atGate(run, "draft"), "conflict", "lapsed")
}

func TestRunLapsesUnlessRenewed(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	f.WantError(f.as("author"), "run.begin", in("role", "author", "lease", "31d"), "invalid", "at most 30d")
	run := f.beginRun("author")
	f.Clock.Advance(59 * time.Minute)
	f.Do(f.as("author"), "run.renew", in("id", run))
	f.Clock.Advance(59 * time.Minute)
	f.write("author", "book/a.md", "one")
	f.Restart()
	f.Clock.Advance(time.Minute)
	f.refuseWrite("author", "book/a.md", "two", "only inside a run")
	next := f.beginRun("other:author")
	f.Want(f.as("director"), "run.abandon", in("id", next, "reason", "stuck"), `{"state":"abandoned","ended_by":"director"}`)
	f.Want(f.as("critic"), "run.list", "", `{"items":[{"state":"lapsed"},{"state":"abandoned","reason":null}]}`)

	f.beginRun("ann:diarist")
	f.beginRun("bob:diarist")
	f.WantError(f.as("ann:diarist"), "run.begin", in("role", "diarist"), "conflict", "ann has run_3 open")
}

func TestRunFollowsTheContractAndRolesInForce(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	run, author := f.beginRun("author"), f.as("author")
	woken := f.waitAtGate("author", run, "draft")
	f.apply(strings.Replace(editorial, "[draft, final]", "[legal]", 1))
	f.wantWoken(woken, `no gate "draft"`)
	f.Want(f.as("director"), "queue.list", "", `{"items":[]}`)
	f.write("author", "shared.md#Plot", "A storm.")
	f.WantError(author, "run.finish", in("id", run), "precondition", "cannot finish: the gate legal was not passed")

	woken = f.waitAtGate("author", run, "legal")
	f.Do(f.Admin, "identity.update", in("name", "author", "roles", []string{"critic"}))
	f.WantError(author, "run.finish", in("id", run), "denied", "no longer holds the role")
	f.WantError(f.as("director"), "gate.approve", atGate(run, "legal"), "precondition", "has lost the role")
	f.beginRun("other:author")
	f.wantWoken(woken, "no longer holds the role")
	f.Want(f.Admin, "run.show", in("id", run), `{"state":"abandoned","ended_by":"other"}`)
}

func TestGateWaitSurvivesAFailover(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	leader, follower := c.Leader(), c.Follower()
	f := firm{Member: follower, t: t, tokens: map[string]string{}}
	f.apply(editorial)
	run := f.beginRun("author")
	woken := f.waitAtGate("author", run, "draft")
	leader.Stop()
	nodetest.Eventually(t, "a new leader takes the approval", func() bool {
		_, err := f.Try(f.as("director"), "gate.approve", atGate(run, "draft", "if_request", 1, "reason", "good", "request_id", "once"))
		return err == nil
	})
	f.wantWoken(woken, "approved/good")
}

func TestRunIsHandedItsFlags(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial)
	flag := f.Do(f.as("critic"), "flag.raise", in("to", "author", "text", "The plot drags."))["id"]
	f.Want(f.as("author"), "run.begin", in("role", "author"), `{"flags":[{"from":"critic","text":"The plot drags."}]}`)
	f.Do(f.as("author"), "flag.ack", in("id", flag))
	f.Do(f.as("author"), "run.abandon", in("id", "run_1"))
	f.Want(f.as("author"), "run.begin", in("role", "author"), `{"flags":[]}`)
}

func TestGateApprovalConflictsWithAnApprovedProposal(t *testing.T) {
	t.Parallel()
	f := startFirm(t, editorial+"  reader: {parent: author, reads: [book/**]}\n")
	run := f.beginRun("author")
	f.write("author", "book/a.md", "one\n")
	f.Do(f.as("author"), "gate.request", atGate(run, "draft"))
	proposal := f.Do(f.as("reader"), "proposal.open", at("book/a.md", "content", "two\n", "reason", "better"))["id"]
	f.Do(f.as("director"), "proposal.approve", in("id", proposal))
	f.WantError(f.as("director"), "gate.approve", atGate(run, "draft"), "conflict", "book/a.md changed after")
	f.passGate("author", run, "draft")
	f.Want(f.as("director"), "run.show", in("id", run), `{"changes":[{"from":0,"to":2}]}`)
}

func TestRunShowsTheKeysThatItChangedUntilTheyAreErasedOrItEnds(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	c, token := f.redis("gated"), f.as("gated")
	shows := func(run, keys string) {
		t.Helper()
		nodetest.Eventually(t, run+" shows the keys "+keys, func() bool {
			return fmt.Sprint(f.Do(token, "run.show", in("id", run))["keys"]) == keys
		})
	}
	run := f.beginRun("gated")
	c.Check("MSET draft:b v draft:jane v draft:a v", "OK")
	shows(run, "[key:draft:a key:draft:b key:draft:jane]")
	f.Do(f.Admin, "erase.request", in("prefix", "draft:jane", "reason", "asked"))
	shows(run, "[key:draft:a key:draft:b]")
	f.Do(token, "run.abandon", in("id", run))
	shows(run, "[]")

	run = f.beginRun("gated")
	c.Check("MSET draft:1 v draft:2 v draft:3 v draft:4 v draft:5 v draft:6 v", "OK")
	f.Clock.Advance(time.Hour)
	shows(run, "[]")
}

func TestRunForgetsThePathOfAnErasedDocument(t *testing.T) {
	f := startFirm(t, editorial)
	run, author := f.beginRun("author"), f.as("author")
	f.Do(author, "doc.write", at("shared.md#Plot", "content", "Jane left.", "subjects", []string{"jane"}))
	f.write("author", "book/a.md", "one")
	f.Do(author, "gate.request", atGate(run, "draft"))
	f.Want(author, "run.show", in("id", run), `{"owed":[]}`)
	f.Do(f.Admin, "erase.request", in("subject", "jane", "reason", "asked"))
	nodetest.Eventually(t, "the run owes the erased section again", func() bool {
		return fmt.Sprint(f.Do(author, "run.show", in("id", run))["owed"]) == "[shared.md#Plot]"
	})
	f.Want(f.as("director"), "gate.approve", atGate(run, "draft"), `{"state":"approved"}`)
}
