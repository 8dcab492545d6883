package custody_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestTheTrailIsForwardedOnceInOrderAndAsText(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	m := nodetest.Start(t, receiver.flags)
	m.Join("m2", receiver.flags)
	const key = "x\"}<110>1 forged 😀"
	subjects := make([]string, 30)
	for i := range subjects {
		subjects[i] = fmt.Sprint(i, strings.Repeat("é", 50))
	}
	m.Do(m.Admin, "memory.stash", nodetest.Object("key", key, "value", "diagnosis", "subjects", subjects))
	reason := strings.Repeat("😀", 400)
	m.Agent("ann", "observer")
	m.Do(m.Admin, "identity.update", nodetest.Object("name", "ann", "tier", "validator", "reason", reason))
	wantWholeTrail(t, m, receiver.received)
	awaitConfirmed(t, m)

	var last syslogged
	labels := map[string]string{}
	for _, message := range receiver.received() {
		if message.Seq != last.Seq+1 && (message.Seq != last.Seq || message.Part != last.Part+1) {
			t.Errorf("record %d, part %d, follows %d, part %d", message.Seq, message.Part, last.Seq, last.Part)
		}
		last = message
		labels[message.Resource] += strings.Join(message.Labels, "")
	}
	if got := strings.Count(labels["memory:admin/"+key], "subject:"); got != len(subjects) {
		t.Errorf("%d subjects came with the stash, of %d", got, len(subjects))
	}
	if !strings.Contains(strings.ReplaceAll(labels["identity:ann"], "……", ""), reason) {
		t.Errorf("the long reason came as %q", labels["identity:ann"])
	}
	if strings.Contains(fmt.Sprint(receiver.received()), "diagnosis") {
		t.Error("a value was forwarded")
	}
	ask(t, m, m.Admin).want("ok forward", "m1 sends the trail to tls://")
}

func TestWhatAReceiverLosesAsItDiesIsForwardedByTheNextLeader(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	receiver.dying.Store(true)
	m1 := nodetest.Start(t, receiver.flags)
	m2 := m1.Join("m2", receiver.flags)
	whileTimePasses(t, m1, "the receiver has crashed twice", func() bool { return receiver.crashes.Load() >= 2 })
	m1.Clock.Advance(time.Hour)
	ask(t, m1, m1.Admin).want("warn forward", "is not reaching")
	_, batches := exportTrail(t, m1, 0)
	m1.WantError(m1.Admin, "audit.prune", text(batches[0]), "precondition", "not yet known to have record 1")
	nodetest.Eventually(t, "the follower sees the lag", func() bool { return ask(t, m2, m1.Admin).has("warn forward", "run this on m1") })
	if !regexp.MustCompile(`\nfolkmoot_audit_forward_lag_seconds \d{4}\b`).MatchString(scrapeOf(t, m1)) {
		t.Error("the metrics do not show an hour's lag")
	}

	m2.Lead()
	receiver.dying.Store(false)
	wantWholeTrail(t, m2, receiver.received)
	awaitConfirmed(t, m2)
	m2.Do(m1.Admin, "audit.prune", text(batches[0]))
}

func TestAFollowerForwardsIfOnlyItHasAReceiver(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	m1 := nodetest.Start(t)
	m2 := m1.Join("m2", receiver.flags)
	wantWholeTrail(t, m1, receiver.received)

	c := &m2.Config
	c.AuditForward, c.AuditForwardCAFile, c.AuditForwardCert, c.AuditForwardKey = "", "", "", ""
	m2.Restart()
	m1.WantTrail(`{"op":"audit.forward"}`, `[{"resource":"member:m2"},{"detail":"it no longer forwards the trail"}]`)
	_, batches := exportTrail(t, m1, 0)
	m1.Do(m1.Admin, "audit.prune", text(batches[0]))
}

func TestAFullClusterForwards(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	m := nodetest.Start(t, receiver.flags, func(c *node.Config) { c.MinFree = 1 << 50 })
	m.WantError(m.Admin, "memory.stash", `{"key":"k","value":1}`, "full", "")
	wantWholeTrail(t, m, receiver.received)
	awaitConfirmed(t, m)
}

func TestNothingIsForwardedUnlessEachSideTrustsTheOther(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*node.Config){
		"unknown authority":    func(c *node.Config) { c.AuditForwardCAFile = c.AuditForwardCert },
		"certificate required": func(c *node.Config) { c.AuditForwardCert, c.AuditForwardKey = "", "" },
	} {
		receiver := newSyslogMock(t)
		m := nodetest.Start(t, receiver.flags, change)
		whileTimePasses(t, m, "doctor says "+cause, func() bool { return ask(t, m, m.Admin).has("warn forward", cause) })
		if got := receiver.received(); got != nil {
			t.Errorf("with %s, the receiver has %v", cause, got)
		}
	}
}

func TestBadSettingsForForwardingAreRefused(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	url := "tls://" + receiver.address
	for words, c := range map[string]node.Config{
		"only syslog over TLS": {AuditForward: "udp://" + receiver.address},
		"tls://HOST:PORT":      {AuditForward: "tls://127.0.0.1:70000"},
		"need a receiver":      {AuditForwardCAFile: receiver.server.cert},
		"go together":          {AuditForward: url, AuditForwardCert: receiver.client.cert},
		"has no certificate":   {AuditForward: url, AuditForwardCAFile: receiver.server.key},
	} {
		c.DataDir = t.TempDir()
		if _, err := node.Start(t.Context(), c); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}

func TestTheAlertsAndTheDashboardNameOnlyMetricsThatAreServed(t *testing.T) {
	t.Parallel()
	receiver := newSyslogMock(t)
	m := nodetest.Start(t, receiver.flags)
	m.Do(m.Admin, "identity.rotate", `{"name":"admin","ttl":"15d"}`)
	var page string
	whileTimePasses(t, m, "forwarding has begun", func() bool { page = scrapeOf(t, m); return strings.Contains(page, "audit_forward") })
	for _, name := range []string{"alerts.yml", "dashboard.json"} {
		file, err := os.ReadFile("../../../../packaging/monitoring/" + name)
		must(t, err)
		metrics := regexp.MustCompile(`\b(folkmoot|go|process)_\w+`).FindAllString(string(file), -1)
		if slices.Sort(metrics); len(metrics) < 10 {
			t.Errorf("%s names only %q", name, metrics)
		}
		for _, metric := range slices.Compact(metrics) {
			if !strings.Contains(page, "\n"+metric+" ") && !strings.Contains(page, "\n"+metric+"{") {
				t.Errorf("%s names %s, which no member serves", name, metric)
			}
		}
	}
}
