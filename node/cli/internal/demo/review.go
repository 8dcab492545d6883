package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
)

// thinkingTime stands for a specialist's work, during which the lead is blocked.
const thinkingTime = 300 * time.Millisecond

// review is one playing of the review of a pull request.
type review struct {
	*rig

	lead, security, performance, human *actor

	cursor  string   // where the lead has got to in its signals
	reports []signal // that the lead has received
	sides   []string // of the conflict that the server has foreseen
	pattern pattern
}

func reviewStory(stage *rig) story {
	r := &review{rig: stage}
	return story{
		title: "a team of agents reviews a pull request", explore: "memory recall " + shellWord(question), redisCommand: "SESSION.LIST",
		parts: []part{
			{&r.security, "security_agent", "agent", "contributor", op.DoorHTTP, ""},
			{&r.performance, "performance_agent", "agent", "contributor", op.DoorRedis, ""},
			{&r.lead, "lead_reviewer", "agent", "validator", op.DoorRedis, ""},
			{&r.human, "maintainer", "human", "validator", op.DoorHTTP, ""},
		},
		scenes: []scene{r.shareChange, r.analyse, r.anticipate, r.negotiate, r.decide, r.announce},
		ending: r.recall,
	}
}

type signal struct {
	Type, From, To, Session string
	Data                    struct{ Key, Verdict, Pattern string }
}

type inbox struct {
	Items []signal
	Next  string
}

type pattern struct {
	ID, Name, Status, Reasoning string
	Contributors                []string
	Confidence                  float64
	DiscoveredBy                string    `json:"discovered_by"`
	ValidatedBy                 string    `json:"validated_by"`
	ExpiresAt                   time.Time `json:"expires_at"`
}

func lifetime(expires time.Time) string {
	if expires.IsZero() {
		return "never expires"
	}
	return fmt.Sprintf("expires in %.0f h", time.Until(expires).Hours())
}

func (r *review) shareChange(ctx context.Context) {
	r.out.heading("The lead opens a session and shares the change")
	var session struct {
		Name, Purpose string
		Members       []string
	}
	r.write(ctx, r.lead, "session.create", fields{"name": sessionName, "purpose": "Review pull request #42"}, &session)
	r.out.step(r.lead, "session.create", "%s: %s", session.Name, session.Purpose)
	for _, a := range []*actor{r.security, r.performance, r.lead} {
		r.write(ctx, r.lead, "session.add", fields{"session": sessionName, "agent": a.name}, &session)
	}
	r.out.step(r.lead, "session.add", "%s", strings.Join(session.Members, ", "))

	var shared struct{ Key string }
	r.write(ctx, r.lead, "session.share", fields{"session": sessionName, "key": changeKey, "value": pullRequest}, &shared)
	r.out.step(r.lead, "session.share", "stored as %q", shared.Key)
	r.out.end()
}

func (r *review) analyse(ctx context.Context) {
	r.out.heading("The lead waits while security looks")
	r.awaitReport(ctx, r.security, securityFinding, securityAdvice())
	r.stopLeader(ctx)
	r.out.heading("The lead waits while performance looks")
	r.awaitReport(ctx, r.performance, performanceFinding, performanceAdvice())
}

// awaitReport blocks the lead in one signal.receive while a specialist works.
func (r *review) awaitReport(ctx context.Context, specialist *actor, found finding, advice fields) {
	if r.out.err != nil {
		return
	}
	r.out.step(r.lead, "signal.receive", "blocks until an %s arrives", doneSignal)
	var received inbox
	var blocked time.Duration
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		began := time.Now()
		defer func() { blocked = time.Since(began) }()
		return r.lead.call(ctx, "signal.receive", fields{
			"session": sessionName, "type": doneSignal, "after": r.cursor, "wait": patience.String(),
		}, &received)
	})
	both.Go(func() error {
		r.examine(ctx, specialist, found, advice)
		return r.out.err
	})
	r.out.err = both.Wait()
	if len(received.Items) != 1 {
		r.fail(fmt.Errorf("the lead woke with %d signals, after one was sent", len(received.Items)))
		return
	}
	report := received.Items[0]
	r.cursor, r.reports = received.Next, append(r.reports, report)
	r.out.step(r.lead, "signal.receive", "wakes after %d ms: %s from %s", blocked.Milliseconds(), report.Type, report.From)
	r.out.end()
}

func (r *review) examine(ctx context.Context, specialist *actor, found finding, advice fields) {
	var shared struct{ Value change }
	r.read(ctx, specialist, "session.get", fields{"session": sessionName, "key": changeKey}, &shared)
	lines := 0
	for _, file := range shared.Value.Files {
		lines += file.Lines
	}
	r.out.step(specialist, "session.get", "%q: %d files, %d lines", shared.Value.Title, len(shared.Value.Files), lines)
	retry.Sleep(ctx, thinkingTime)

	var stashed struct {
		Key       string
		ExpiresAt time.Time `json:"expires_at"`
	}
	r.write(ctx, specialist, "memory.stash", fields{"key": findingsKey, "value": []finding{found}}, &stashed)
	r.out.step(specialist, "memory.stash", "%s, %s", stashed.Key, lifetime(stashed.ExpiresAt))
	r.remember(ctx, specialist, lessons[found])

	var advised struct {
		ID, Suggestion   string
		Interests, Harms []string
	}
	r.write(ctx, specialist, "recommendation.add", advice, &advised)
	r.out.step(specialist, "recommendation.add", "%s: %s. Serves %s; harms %s.",
		advised.ID, advised.Suggestion, strings.Join(advised.Interests, ", "), strings.Join(advised.Harms, ", "))

	var sent signal
	r.write(ctx, specialist, "signal.send", fields{
		"session": sessionName, "type": doneSignal, "to": r.lead.name, "data": fields{"key": stashed.Key},
	}, &sent)
	r.out.step(specialist, "signal.send", "%s to %s", sent.Type, sent.To)
}

func (r *review) decide(ctx context.Context) {
	r.out.heading("A contributor may not promote it; a human does")
	var p pattern
	r.showRefusal(ctx, r.performance, "pattern.promote", fields{"id": r.pattern.ID}, op.KindDenied)

	var queue op.List[table.QueueItem]
	r.read(ctx, r.human, "queue.list", fields{}, &queue)
	for _, item := range queue.Items {
		r.out.step(r.human, "queue.list", "%s %s from %s awaits a decision", item.Kind, item.ID, item.From)
	}
	r.write(ctx, r.human, "pattern.promote", fields{"id": r.pattern.ID, "reason": "It settles both findings."}, &p)
	r.out.step(r.human, "pattern.promote", "%s is %s and %s; discovered by %s, validated by %s", p.ID, p.Status, lifetime(p.ExpiresAt), p.DiscoveredBy, p.ValidatedBy)
	r.out.end()
}

func (r *review) announce(ctx context.Context) {
	r.out.heading("The lead gives the verdict")
	var sent signal
	r.write(ctx, r.lead, "signal.send", fields{"session": sessionName, "type": "review_complete", "data": verdict(r.pattern.ID)}, &sent)
	r.out.step(r.lead, "signal.send", "%s to all of %s", sent.Type, sent.Session)
	for _, a := range []*actor{r.security, r.performance} {
		var received inbox
		r.read(ctx, a, "signal.receive", fields{"session": sessionName, "type": sent.Type}, &received)
		if len(received.Items) == 0 {
			r.fail(fmt.Errorf("the verdict did not reach %s", a.name))
			return
		}
		got := received.Items[0]
		r.out.step(a, "signal.receive", "%s from %s, citing %s", got.Data.Verdict, got.From, got.Data.Pattern)
	}
	r.out.end()
}

func (r *review) anticipate(ctx context.Context) {
	r.out.heading("The lead reads the findings, and the server sees a conflict coming")
	for _, report := range r.reports {
		var note struct {
			Agent string
			Value []finding
		}
		r.read(ctx, r.lead, "memory.retrieve", fields{"agent": report.From, "key": report.Data.Key}, &note)
		for _, f := range note.Value {
			r.out.step(r.lead, "memory.retrieve", "%s found %s at %s (%s)", note.Agent, f.Issue, f.Where, f.Severity)
		}
	}
	var foreseen op.List[struct {
		About                 []string
		Suggestion, Reasoning string
	}]
	r.read(ctx, r.lead, "team.anticipate", fields{"session": sessionName}, &foreseen)
	if len(foreseen.Items) != 1 {
		r.fail(fmt.Errorf("the server foresaw %d things, where there is one clash", len(foreseen.Items)))
		return
	}
	r.sides = foreseen.Items[0].About
	r.out.step(r.lead, "team.anticipate", "%s %s.", foreseen.Items[0].Reasoning, foreseen.Items[0].Suggestion)
	r.out.end()
}

// optionState is an option of a conflict, with the verdict on it so far.
type optionState struct{ ID, Option, Verdict string }

func (r *review) negotiate(ctx context.Context) {
	r.out.heading("They negotiate, and evidence decides")
	var c struct {
		ID, State, Pattern, Reasoning string
		Interests                     []string
	}
	r.write(ctx, r.lead, "conflict.open", fields{"between": r.sides}, &c)
	r.out.step(r.lead, "conflict.open", "%s is %s, over %s", c.ID, c.State, strings.Join(c.Interests, " and "))
	var proposed optionState
	r.write(ctx, r.lead, "conflict.option", proposal(c.ID), &proposed)
	r.out.step(r.lead, "conflict.option", "proposes %s: %s", proposed.Option, proposed.Verdict)

	r.testify(ctx, r.lead, proposed, leadsOpinion)
	r.showRefusal(ctx, r.lead, "conflict.resolve", fields{"id": c.ID, "option": proposed.Option}, op.KindPrecondition)
	r.testify(ctx, r.security, proposed, scan)
	r.testify(ctx, r.performance, proposed, benchmark)

	r.write(ctx, r.lead, "conflict.resolve", fields{"id": c.ID}, &c)
	r.out.step(r.lead, "conflict.resolve", "%s is %s. %s", c.ID, c.State, c.Reasoning)
	p := &r.pattern
	r.read(ctx, r.lead, "pattern.get", fields{"id": c.Pattern}, p)
	r.out.step(r.lead, "pattern.get", "%s %q is %s, confidence %g, %s. It credits %s. %s",
		p.ID, p.Name, p.Status, p.Confidence, lifetime(p.ExpiresAt), strings.Join(p.Contributors, ", "), p.Reasoning)
	r.out.end()
}

func (r *review) testify(ctx context.Context, who *actor, option optionState, t trial) {
	r.write(ctx, who, "conflict.evidence", fields{
		"id": option.ID, "option": option.Option, "interest": t.interest, "satisfied": true, "source": t.source, "measurement": t.measurement,
	}, &option)
	r.out.step(who, "conflict.evidence", "reports on %s; now %s", option.Option, option.Verdict)
}
