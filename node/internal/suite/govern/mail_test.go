package govern_test

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/nodetest"
)

func note(to, subject string, pairs ...any) string {
	return in(append(pairs, "to", to, "subject", subject, "body", "Please look.")...)
}

func TestMailStaysUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	ann, bob, eve := f.Agent("ann", "contributor"), f.Agent("bob", "contributor"), f.Agent("eve", "steward")
	f.Want(ann, "mail.send", note("bob", "Fix row 7", "subjects", []string{"patient-7"}), `{"id":"mail_1","waiting_for":["bob"]}`)
	f.WantError(ann, "mail.send", note("Bob", "x"), "not_found", "no identity or role")
	f.WantError(ann, "mail.send", note("default", "x"), "not_found", "no identity or role")
	f.Restart()
	f.Want(bob, "mail.inbox", `{}`, `{"items":[{"id":"mail_1","from":"ann","subject":"Fix row 7","body":"Please look."}]}`)
	f.Want(bob, "queue.list", `{}`, `{"items":[{"kind":"mail","id":"mail_1","title":"Fix row 7","from":"ann"}]}`)

	for _, outsider := range []string{eve, f.Admin} {
		for _, list := range []string{"mail.inbox", "mail.sent", "queue.list"} {
			f.Want(outsider, list, `{}`, `{"items":[]}`)
		}
		f.WantError(outsider, "mail.show", `{"id":"mail_1"}`, "not_found", "no mail")
		f.WantError(outsider, "mail.ack", `{"id":"mail_1"}`, "not_found", "no mail")
		f.WantError(outsider, "mail.send", note("ann", "Re", "reply_to", "mail_1"), "not_found", "no mail")
	}
	f.WantError(ann, "mail.ack", `{"id":"mail_1"}`, "denied", "only its recipient")
	f.Want(ann, "mail.sent", `{"state":"open"}`, `{"items":[{"id":"mail_1"}]}`)

	for range 2 {
		f.Want(bob, "mail.ack", `{"id":"mail_1"}`, `{"state":"acknowledged","acknowledged":[{"by":"bob"}]}`)
	}
	f.Want(bob, "mail.inbox", `{}`, `{"items":[]}`)
	f.Want(bob, "mail.inbox", `{"state":"acknowledged"}`, `{"items":[{"id":"mail_1"}]}`)
	f.Want(ann, "mail.sent", `{}`, `{"items":[{"state":"acknowledged","waiting_for":[],"acknowledged":[{"by":"bob"}]}]}`)
	f.Want(bob, "mail.send", note("ann", "Done", "reply_to", "mail_1"), `{"reply_to":"mail_1","subjects":["patient-7"]}`)
	f.WantError(bob, "mail.inbox", `{"after":"flag_1"}`, "invalid", "after must be")
}

func TestMailToARoleReachesEachHolder(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	weekly, sales, legal := f.as("weekly"), f.as("sales:department"), f.as("legal:department")
	f.as("gone:department")
	f.as("moved:department")
	f.Do(f.Admin, "identity.update", `{"name":"gone","disabled":true}`)
	f.Do(f.Admin, "identity.update", `{"name":"moved","roles":["director"]}`) // which an agent holds in vain
	f.WantError(weekly, "mail.send", note("director", "x"), "precondition", "nobody holds")

	f.Want(weekly, "mail.send", note("department", "Report"), `{"to":"department","waiting_for":["legal","sales"]}`)
	f.Do(sales, "mail.ack", `{"id":"mail_1"}`)
	f.Want(legal, "mail.inbox", `{}`, `{"items":[{"state":"open","waiting_for":["legal"],"acknowledged":[]}]}`)
	f.Want(sales, "mail.show", `{"id":"mail_1"}`, `{"state":"acknowledged","waiting_for":[]}`)
	f.Want(weekly, "mail.show", `{"id":"mail_1"}`, `{"state":"open","waiting_for":["legal"],"acknowledged":[{"by":"sales"}]}`)

	f.as("department:")
	f.Want(weekly, "mail.send", note("department", "Just you"), `{"waiting_for":["department"]}`)
}

func TestOneSenderCannotFillAnInbox(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	ann, bob := f.Agent("ann", "contributor"), f.Agent("bob", "contributor")
	repeat(f, 1000, ann, "mail.send", note("bob", "Again"))
	f.WantError(ann, "mail.send", note("bob", "Again"), "too_large", "1000 mails from you")
	f.Want(f.Admin, "mail.send", note("bob", "Hello"), `{"id":"mail_1001"}`)
	f.Want(bob, "mail.inbox", `{"after":"mail_8","limit":2}`, `{"items":[{"id":"mail_9"},{"id":"mail_10"}],"next":"mail_10"}`)
	f.Want(bob, "queue.list", `{"after":"mail/mail_9","limit":1}`, `{"items":[{"id":"mail_10"}]}`)
	f.Do(bob, "mail.ack", `{"id":"mail_5"}`)
	f.Do(ann, "mail.send", note("bob", "Again"))
}

// repeat makes several calls at a time, so that they share syncs. All at once, some could wait too long for their turn.
func repeat(f firm, times int, token, operation, input string) {
	var calls errgroup.Group
	calls.SetLimit(20)
	for range times {
		calls.Go(func() error {
			_, err := f.Try(token, operation, input)
			return err
		})
	}
	nodetest.Must(f.t, calls.Wait())
}

func TestWaitsForMailAndAnswersWakeOnAnyMember(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 2)
	leader, follower := cluster.Leader(), cluster.Follower()
	f := firm{leader, t, map[string]string{}}
	f.apply(example(t))
	weekly, monthly := f.as("weekly"), f.as("monthly")
	await := func(token, operation, input string, cause func()) map[string]any {
		t.Helper()
		result := make(chan map[string]any, 1)
		follower.Blocks(func() {
			go func() {
				got, _ := follower.Try(token, operation, input)
				result <- got
			}()
		})
		cause()
		return <-result
	}

	f.Do(weekly, "mail.send", note("monthly", "First"))
	got := await(monthly, "mail.inbox", `{"wait":"1h","after":"mail_1"}`, func() { f.Do(weekly, "mail.send", note("monthly", "Second")) })
	if items, _ := got["items"].([]any); len(items) != 1 {
		t.Errorf("the inbox gave %v", got)
	}
	got = await(weekly, "mail.show", `{"wait":"1h","id":"mail_2"}`, func() { f.Do(monthly, "mail.ack", `{"id":"mail_2"}`) })
	if got["state"] != "acknowledged" {
		t.Errorf("the sender saw %v", got)
	}
	f.Do(weekly, "escalation.raise", `{"to":"monthly","text":"Two goals clash."}`)
	got = await(weekly, "escalation.show", `{"wait":"1h","id":"esc_1"}`, func() {
		f.Do(monthly, "escalation.settle", `{"id":"esc_1","answer":"Drop the second."}`)
	})
	if got["answer"] != "Drop the second." {
		t.Errorf("the one who raised it saw %v", got)
	}
}

func TestAFlagIsForItsRole(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	adhoc, weekly := f.as("adhoc"), f.as("wes:weekly,daily")
	f.WantError(adhoc, "flag.raise", `{"to":"wes","text":"x"}`, "not_found", "no role")
	f.Want(adhoc, "flag.raise", `{"to":"weekly","text":"Goal 2 is stale.\nSee the log.","evidence":{"n":3}}`, `{"id":"flag_1","state":"open"}`)
	f.Do(adhoc, "flag.raise", `{"to":"daily","text":"b","evidence":["log"]}`)
	f.Do(weekly, "flag.raise", `{"to":"weekly","text":"c","evidence":"log"}`)
	f.Do(adhoc, "flag.raise", `{"to":"monthly","text":"d"}`)

	f.Want(weekly, "flag.list", `{}`, `{"items":[{"id":"flag_1","evidence":{"n":3}},{"id":"flag_2"},{"id":"flag_3"}]}`)
	f.Want(weekly, "queue.list", `{"limit":1}`, `{"items":[{"kind":"flag","title":"to weekly: Goal 2 is stale.","from":"adhoc"}]}`)
	f.Want(f.Admin, "flag.list", `{"after":"flag_2"}`, `{"items":[{"id":"flag_3"},{"id":"flag_4"}]}`)
	for _, outsider := range []string{f.as("marketing"), f.as("root:")} {
		f.Want(outsider, "flag.list", `{}`, `{"items":[]}`)
		f.WantError(outsider, "flag.show", `{"id":"flag_1"}`, "denied", "not raised by you")
		f.WantError(outsider, "flag.ack", `{"id":"flag_1"}`, "denied", "not raised by you")
	}
	for _, onlooker := range []string{adhoc, f.Admin} {
		f.Want(onlooker, "queue.list", `{}`, `{"items":[]}`)
		f.WantError(onlooker, "flag.ack", `{"id":"flag_1"}`, "denied", "a holder of weekly")
	}

	f.Do(weekly, "flag.ack", `{"id":"flag_1","answer":"Proposed a change."}`)
	f.Do(weekly, "flag.ack", `{"id":"flag_3"}`)
	f.WantError(weekly, "flag.ack", `{"id":"flag_1"}`, "conflict", "already acknowledged by wes")
	f.Want(weekly, "queue.list", `{}`, `{"items":[{"id":"flag_2"}]}`)
	f.Want(adhoc, "flag.list", `{"state":"acknowledged"}`, `{"items":[{"answer":"Proposed a change.","answered_by":"wes"}]}`)

	repeat(f, 100, adhoc, "flag.raise", `{"to":"weekly","text":"again"}`)
	f.WantError(adhoc, "flag.raise", `{"to":"weekly","text":"again"}`, "too_large", "100 open flags")
	f.Do(f.as("marketing"), "flag.raise", `{"to":"weekly","text":"mine"}`)
}

func TestAnEscalationGoesUpwards(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	for who, reach := range map[string]map[string]bool{
		"weekly":     {"monthly": true, "yearly": true, "director": true, "weekly": false, "daily": false, "marketing": false},
		"department": {"director": true, "yearly": false},
		"dashboard":  {"director": true, "yearly": false},
		"root:":      {"director": true, "yearly": false},
	} {
		for to, allowed := range reach {
			if input := in("to", to, "text", "We disagree."); allowed {
				f.Want(f.as(who), "escalation.raise", input, in("to", to))
			} else {
				f.WantError(f.as(who), "escalation.raise", input, "denied", "goes upwards")
			}
		}
	}

	both := f.as("both:daily,weekly")
	id := f.Do(both, "escalation.raise", `{"to":"weekly","text":"Too much.","evidence":"plan/day/log.md"}`)["id"]
	f.Want(both, "queue.list", `{}`, `{"items":[]}`)
	f.WantError(both, "escalation.settle", in("id", id), "denied", "someone else")
	f.Want(f.as("weekly"), "queue.list", `{}`, `{"items":[{"kind":"escalation","from":"both"}]}`)
	f.Do(f.as("weekly"), "escalation.settle", in("id", id, "answer", "Do half."))
	f.Want(both, "escalation.list", `{"state":"settled"}`, `{"items":[{"answer":"Do half.","evidence":"plan/day/log.md"}]}`)

	f.Do(f.Admin, "identity.update", `{"name":"both","roles":["director"]}`) // which an agent holds in vain
	f.Want(both, "queue.list", `{}`, `{"items":[]}`)
	f.Want(both, "escalation.list", `{"state":"open"}`, `{"items":[]}`)
}

func TestStewardsInheritFromADroppedRole(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {a: {}, a.b: {}, b: {}, c: {parent: a}}")
	for _, to := range []string{"b", "a.b", "a"} {
		f.Do(f.as("c"), "flag.raise", in("to", to, "text", "Look."))
	}
	f.Do(f.as("c"), "escalation.raise", `{"to":"a","text":"Decide."}`)
	f.as("a")
	f.apply("roles: {a.b: {}, c: {}}")
	f.Want(f.Admin, "queue.list", `{}`, `{"items":[{"id":"esc_1"},{"id":"flag_1"},{"id":"flag_3"}]}`)
	f.Want(f.as("root:"), "queue.list", `{}`, `{"items":[]}`)
	f.WantError(f.as("a"), "flag.ack", `{"id":"flag_3"}`, "denied", "not raised by you")
	f.Do(f.Admin, "flag.ack", `{"id":"flag_3"}`)
	f.Do(f.Admin, "escalation.settle", `{"id":"esc_1","answer":"Go on"}`)
	f.Want(f.Admin, "queue.list", `{}`, `{"items":[{"id":"flag_1"}]}`)
}
