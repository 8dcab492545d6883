//go:build real && linux

package node_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The steps are those of CHANGELOG.md and docs/upgrading.md. The data is what full1/history.txt makes, on the system's clock.
func TestRealAClusterOfTheLastReleaseIsUpgradedWithNothingLost(t *testing.T) {
	u := &upgrading{fixture: newFixture(t, "full1/live"), old: buildCommit(t, lastRelease), new: buildProgram(t, "..")}
	m1, m2, m3 := newMachine(t, "m1"), newMachine(t, "m2"), newMachine(t, "m3")
	u.found(m1, m2, m3)
	u.playHistory()
	u.record()
	backup := filepath.Join(t.TempDir(), "before-upgrade.backup")
	u.command(u.old, "backup", backup, "--verify")

	// One at a time. An upgraded member serves nothing, and the old ones go on.
	u.command(u.old, "cluster", "transfer", m3.name)
	for _, m := range []*machine{m1, m2} {
		m.end(syscall.SIGTERM)
		m.start(u.new)
		m.awaitReadiness("this member runs a later version than")
		u.use(m3)
		u.want("admin redis SELECT 15", "OK")
		u.want("admin redis SET upgraded "+m.name, "OK")
	}
	u.leaveBehind(m3, m1, m2)
	m3.start(u.new)
	u.use(m1, m2, m3)
	u.want("admin redis SELECT 15", "OK")
	u.want("admin redis GETDEL upgraded", m2.name)
	u.takeStepsAndCompare(m1, m2, m3)
	u.command(u.new, "doctor")
	u.checkBackups(backup)
}

// upgrading is a cluster on its way from the last release to this version.
type upgrading struct {
	*fixture
	old, new string // the programs

	answers  []scriptLine // of the old version, to every read
	contract string
	trail    trail
	// The old version's public key and export of the audit trail are in files.
	keyFile, trailFile string
}

// found starts a cluster of the old version, with both kinds of log.
func (u *upgrading) found(m1, m2, m3 *machine) {
	m1.start(u.old)
	u.use(m1)
	token, err := os.ReadFile(filepath.Join(m1.dir, "admin.token"))
	succeed(u.t, err)
	u.Values["admin"] = strings.TrimSpace(string(token))
	for m, logStore := range map[*machine]string{m2: "wal", m3: "bolt"} {
		m.start(u.old, "--log-store", logStore, "--join", strings.TrimSpace(u.command(u.old, "cluster", "invite", "--field", "invite")))
		m.awaitReadiness("200 OK")
	}
	u.use(m1, m2, m3)
	await(u.t, "all three vote", func() bool { return strings.Count(u.run("admin cluster.status {}"), `"voter":true`) == 3 })
}

// brief matches the lines that make something which would run out between the reads that are compared.
var brief = regexp.MustCompile(`while the member is down|"lease":"20s"`)

// playHistory leaves out the lines that need a supplied clock, or a change to the program.
func (u *upgrading) playHistory() {
	for _, line := range u.script("history.txt") {
		switch first, rest, _ := strings.Cut(line.command, " "); first {
		case "at":
			if rest == "2030-02-01T09:00:00Z" { // a month has passed, in which this run would have lapsed
				u.must(`ed run.abandon {"id":"run_1","reason":"lapsed"}`)
			}
		case "times":
			count, repeated, _ := strings.Cut(rest, " ")
			times, err := strconv.Atoi(count)
			succeed(u.t, err)
			for n := range times {
				u.Values["n"] = strconv.Itoa(n + 1)
				u.must(repeated)
			}
		case "prune":
			file := filepath.Join(u.t.TempDir(), "pruned.jsonl")
			u.command(u.old, "audit", "export", file)
			u.command(u.old, "audit", "prune", file)
		case "settle":
			u.awaitErasures()
		case "interrupt", "backup", "fail-scheduled-backup", "part", "stop-timers":
		default:
			if !brief.MatchString(line.command) {
				u.must(line.command)
			}
		}
	}
	u.awaitErasures()
	await(u.t, "the released hold's records have expired", func() bool {
		return strings.Contains(u.run(`bob memory.list {"prefix":"overdue"}`), `"items":[]`)
	})
}

func (u *upgrading) must(command string) {
	u.t.Helper()
	answer := u.run(command)
	if strings.HasPrefix(answer, "(error)") {
		u.t.Fatalf("%.200s: %s", command, answer)
	}
	var added struct{ Name, Token string }
	if operationOf(command) == "identity.add" && json.Unmarshal([]byte(answer), &added) == nil {
		u.Values[added.Name] = added.Token
	}
}

func (u *upgrading) awaitErasures() {
	await(u.t, "the erasures are done", func() bool { return !strings.Contains(u.run("admin erase.list {}"), "pending") })
}

// record keeps all that the old version says of its data.
func (u *upgrading) record() {
	clear(u.redis) // the history has left some in other databases, or subscribed
	for _, line := range append(u.script("reads.txt"), moreReads...) {
		if !strings.Contains(line.command, "XPENDING stream group - +") { // which shows idle times; XINFO has the same entries
			u.answers = append(u.answers, scriptLine{where: line.where, command: line.command, answer: lasting(line.command, u.run(line.command))})
		}
	}
	var contract struct{ Content string }
	succeed(u.t, json.Unmarshal([]byte(u.run("admin contract.show {}")), &contract))
	u.contract = contract.Content
	succeed(u.t, json.Unmarshal([]byte(u.run("admin audit.verify {}")), &u.trail))
	u.Values["public_key"] = strings.TrimSpace(u.command(u.old, "signing", "key", "--field", "public_key"))
	u.keyFile, u.trailFile = u.saveOutput(u.old, "signing", "key"), filepath.Join(u.t.TempDir(), "trail.jsonl")
	u.command(u.old, "audit", "export", u.trailFile)
}

// unstable names the fields of an operation's answer that this version works out otherwise, or that depend on when it is asked.
var unstable = map[string][]string{
	"contract.show": {"text"}, "pattern.search": {"reasoning", "score", "next"}, "team.anticipate": {"reasoning"},
	"trust.list": {"direction", "reasoning"}, "trust.show": {"direction", "reasoning"},
}

var scalarField = regexp.MustCompile(`"(\w+)":(?:"((?:[^"\\]|\\.)*)"|[\d.]+)`)

// lasting lets those fields have any value. So may the deadline of a record that only a hold keeps, which an export gives as now.
func lasting(command, answer string) string {
	return scalarField.ReplaceAllStringFunc(answer, func(field string) string {
		parts := scalarField.FindStringSubmatch(field)
		at, err := time.Parse(time.RFC3339, parts[2])
		overdue := operationOf(command) == "export" && parts[1] == "expires_at" && err == nil && time.Since(at).Abs() < overdueWithin
		if overdue || slices.Contains(unstable[operationOf(command)], parts[1]) {
			return fmt.Sprintf("%q:%q", parts[1], anyAnswer)
		}
		return field
	})
}

// overdueWithin is longer than an export takes, and shorter than what any other record has left.
const overdueWithin = 30 * time.Second

// moreReads are those of custody.txt that do not depend on the clock.
var moreReads = []scriptLine{
	{command: "temp whoami {}"}, {command: "disabled whoami {}"}, {command: "revoked whoami {}"},
	{command: "admin policy.show {}"}, {command: "admin signing.key {}"}, {command: "paged admin erase.list {}"},
	{command: "admin redis CONFIG GET notify-keyspace-events"}, {command: `cy generate {"id":"$generation"}`},
	{command: `paged admin audit.list {"op":"memory.stash","actor":"ann"}`}, {command: `admin audit.list {"limit":50}`},
	{command: `admin audit.list {"subject":"patient-7","op":"hold.place"}`},
}

// leaveBehind freezes the last old member, which leads, so that the others migrate without it. It then
// wakes among them, and must stop without having given an answer that a later write has made wrong.
func (u *upgrading) leaveBehind(old *machine, upgraded ...*machine) {
	succeed(u.t, old.process.Signal(syscall.SIGSTOP))
	u.use(upgraded...)
	u.must(`admin memory.stash {"key":"late","value":"written after the migration"}`)
	succeed(u.t, old.process.Signal(syscall.SIGCONT))
	await(u.t, "the old member stops", func() bool {
		answer := old.ask(http.MethodPost, "/v1/memory.retrieve", u.Values["admin"], `{"key":"late"}`)
		if answer != "" && !strings.Contains(answer, `"unavailable"`) {
			u.t.Fatalf("the old member answers %s", answer)
		}
		return !old.running()
	})
	const complaint = "has format 2, from a later version of Folkmoot; upgrade this member"
	old.start(u.old) // as systemd would
	await(u.t, "the old member stops again", func() bool { return !old.running() })
	if strings.Count(old.log(), complaint) < 2 {
		u.t.Errorf("the old member does not say, each time, that an entry %s", complaint)
	}
	u.must(`admin memory.forget {"key":"late"}`)
	for _, m := range upgraded {
		if strings.Contains(m.log(), "level=ERROR") {
			u.t.Errorf("%s has logged an error, as it would if it misread what the old member sent", m.name)
		}
	}
}

// takeStepsAndCompare gives the access that the changelog says is as before, and wants every answer from each member.
func (u *upgrading) takeStepsAndCompare(machines ...*machine) {
	u.t.Helper()
	u.use(machines...)
	u.compare(beforeTheSteps)
	u.command(u.new, "access", "grant", "*", "*")
	u.must("admin contract.apply " + jsonOf(map[string]string{"content": widened(u.contract)}))
	for _, m := range machines {
		u.use(m)
		u.compare(func(command string) bool { return !beforeTheSteps(command) })
		u.want(fmt.Sprintf(`admin audit.verify {"records":%d}`, u.trail.Records), `"ok":true`, u.trail.Head)
		u.want("admin audit.verify {}", `"ok":true`)
		u.checkSignatures()
	}
	trailFile := filepath.Join(u.t.TempDir(), "trail.jsonl")
	u.command(u.new, "audit", "export", trailFile)
	for _, file := range []string{u.trailFile, trailFile} {
		u.command(u.new, "audit", "verify", file, "--public-key", u.keyFile)
	}
}

// beforeTheSteps picks the reads that would show the new grant and contract themselves.
func beforeTheSteps(command string) bool {
	return operationOf(command) == "export" || strings.HasPrefix(operationOf(command), "contract.")
}

// widened adds to each role's reads what it could read without naming it.
func widened(contract string) string {
	const former = `"open:key:*", ` + formerReads
	var text strings.Builder
	for line := range strings.Lines(contract) {
		if strings.Contains(line, "reads: [") {
			line = strings.Replace(line, "reads: [", "reads: ["+former+", ", 1)
		} else {
			line = strings.Replace(line, ": {", ": {reads: ["+former+"], ", 1)
		}
		text.WriteString(line)
	}
	return text.String()
}

// compare repeats the chosen reads, and reports each answer that is not the old version's.
func (u *upgrading) compare(chosen func(command string) bool) {
	u.t.Helper()
	recorded := map[string]string{}
	for _, line := range u.answers {
		recorded[operationOf(line.command)] += line.answer
	}
	for _, line := range u.answers {
		if !chosen(line.command) {
			continue
		}
		if problem := line.problemWith(u.run(line.command), recorded[operationOf(line.command)]); problem != "" {
			u.t.Errorf("%s: %.200s\n%.400s", line.where, line.command, problem)
		}
	}
	if u.t.Failed() {
		u.t.FailNow() // Each later comparison would say the same.
	}
}

// checkBackups restores a backup of the upgraded cluster, and the one from before it with each version.
func (u *upgrading) checkBackups(before string) {
	after := filepath.Join(u.t.TempDir(), "after-upgrade.backup")
	u.command(u.new, "backup", after, "--verify")
	u.must(`admin erase.request {"subject":"pacjentka-żółć","reason":"after the upgrade","shared":"erase"}`)
	u.awaitErasures()
	ledger := u.saveOutput(u.new, "erase", "ledger", "--json")
	if _, complaint, _ := u.tryCommand(u.old, "restore", after, "--no-ledger", "--data-dir", filepath.Join(u.t.TempDir(), "data")); !strings.Contains(complaint, "has format 2") {
		u.t.Errorf("of a backup of format 2, the old version says %q", complaint)
	}
	restore := func(program string, args ...string) *machine {
		m := newMachine(u.t, "restored")
		u.command(program, append([]string{"restore", "--data-dir", m.dir}, args...)...)
		m.start(program)
		return m
	}
	u.use(restore(u.new, after, "--no-ledger"))
	u.compare(func(command string) bool { return !beforeTheSteps(command) })
	u.takeStepsAndCompare(restore(u.new, before, "--no-ledger"))

	// The way back undoes no erasure.
	back := restore(u.old, before, "--ledger", ledger)
	u.use(back)
	u.want(`ann memory.retrieve {"key":"order"}`, "12345678901234567890")
	u.want(`ann memory.retrieve {"key":"größe/身長"}`, "not_found")
}
