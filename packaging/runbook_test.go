//go:build real && linux

package packaging_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var hosts = []string{"moot1", "moot2", "moot3"}

func TestRealRunbook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	book := readRunbook(t, s)
	carry := func(dist string) { sh(t, s.transfer, `rm -f ./*-offline.tar; cp "$1"/*-offline.tar .`, dist) }
	operator := func(script string) string { t.Helper(); return s.machines["moot2"].run(ordinaryUser, script) }
	expectThreeVoters := func() {
		t.Helper()
		status := operator(`folkmoot cluster status`)
		if voters := regexp.MustCompile(`moot\d:7380 +true +true`).FindAllString(status, -1); len(voters) != 3 {
			t.Fatalf("there are not three voters in reach:\n%s", status)
		}
	}
	bootAll := func() {
		for _, host := range hosts {
			s.boot(host)
		}
	}

	carry(firstRelease(t))
	bootAll()
	book.follow("Make the backup key")
	book.follow("Install")
	for _, m := range s.machines {
		expect(t, m.run("root", `systemctl show folkmoot -p ActiveState -p UnitFileState`), "=inactive", "=disabled")
	}
	book.follow("Found the cluster")
	book.follow("Invite the others")
	book.follow("Join")
	book.follow("Sign in")
	expectThreeVoters()
	expect(t, operator(`folkmoot policy show --field profile`), "hipaa")
	expect(t, operator(`ls /var/lib/folkmoot /var/lib/folkmoot-key 2>&1 | grep -c denied || true`), "2")
	expect(t, operator(`curl -s --cacert ~/.config/folkmoot/ca.pem -H 'Content-Type: application/json' -d {} https://moot3:7379/v1/whoami`), "unauthenticated")

	playDemo(t, s)
	const readWork = `folkmoot pattern list --status active --json; folkmoot session list --json; folkmoot identity list --json`
	work := operator(readWork)
	expect(t, work, `"validated_by":"maintainer"`, "security_agent")
	// With one URL, a member that is not serving cannot hide behind the others.
	expectWorkEverywhere := func() {
		t.Helper()
		expectThreeVoters()
		for _, host := range hosts {
			if got := operator("export FOLKMOOT_URL=https://" + host + ":7379; " + readWork); got != work {
				t.Fatalf("%s has\n%s\nin place of\n%s", host, got, work)
			}
		}
	}

	s.machines["moot3"].lose()
	book.follow("Replace a member")
	s.boot("moot3")
	book.follow("Install", "moot3")
	book.follow("Join", "moot3")
	expectWorkEverywhere()

	carry(nextRelease(t))
	for _, host := range hosts {
		running := func() string {
			return operator(`curl -fsS --cacert ~/.config/folkmoot/ca.pem -H "Authorization: Bearer $(cat /media/transfer/prometheus.token)" https://` + host + `:7379/metrics | grep ^folkmoot_build_info`)
		}
		expect(t, running(), firstVersion)
		stop := keepWriting(t, s.machines["moot2"], host)
		book.follow("Upgrade", host)
		stop()
		expect(t, running(), nextVersion)
	}
	expectWorkEverywhere()

	operator(`for who in gone here; do folkmoot memory stash $who "chart of $who" --subjects $who; done`)
	book.follow("Check and back up")
	ledger := sh(t, s.backups, `cat ./*.ledger`)
	expect(t, operator(`folkmoot export --subject gone --plaintext gone.jsonl && cat gone.jsonl
		folkmoot erase status "$(folkmoot erase request --subject gone --reason asked --field id)" --wait 2m`), "chart of gone", "done")
	sh(t, s.backups, `while [ "$(cat ./*.ledger)" = "$(echo "$1")" ]; do [ $SECONDS -lt 120 ]; sleep 0.1; done`, ledger)
	if scheduled, _ := filepath.Glob(filepath.Join(s.backups, "folkmoot-*.backup")); scheduled == nil {
		t.Error("the service put no backup on the share")
	}
	for _, m := range s.machines {
		m.lose()
	}
	bootAll()
	book.follow("Install")
	book.follow("Restore")
	book.follow("Invite the others")
	book.follow("Join")
	book.follow("Sign in")
	expectWorkEverywhere()
	expect(t, operator(`folkmoot policy show --field profile; folkmoot audit verify; folkmoot audit list --op cluster.restore`), "hipaa", "cluster.restore")
	expect(t, operator(`folkmoot memory retrieve here; ! folkmoot memory retrieve gone`), "chart of here", "not_found")
	for _, m := range s.machines {
		m.lose()
	}
	for heading := range book.steps {
		if !book.followed[heading] && heading != sealing {
			t.Errorf("the test does not follow %q", heading)
		}
	}
}

// sealing is the one section with a test of its own, since the other's watch would take its TPM's port for a stray.
const sealing = "Seal the keys to the TPM"

func TestRealKeysAreSealedToTheTPM(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	book := readRunbook(t, s)
	sh(t, s.transfer, `cp "$1"/*-offline.tar .`, firstRelease(t))
	m := s.boot("moot1")
	startTPM := func(name string) {
		m.run("root", `mkdir -p /run/`+name+`
			systemd-run --unit `+name+` -p Type=forking swtpm socket --daemon --tpm2 --tpmstate dir=/run/`+name+` \
				--server type=tcp,port=2321 --ctrl type=tcp,port=2322 --flags not-need-init,startup-clear`)
	}
	m.run("root", `mount --make-rshared /`) // as systemd does outside a container; it mounts credentials from a child's namespace
	startTPM("own-tpm")
	for _, heading := range []string{"Make the backup key", "Install", "Found the cluster"} {
		book.follow(heading, "moot1")
	}
	const doctor = `FOLKMOOT_DATA_DIR=/var/lib/folkmoot folkmoot doctor --token-file /media/transfer/operator.token`
	expect(t, m.run("root", doctor), "not a stolen disk")

	book.follow(sealing, "moot1")
	m.run("root", `systemctl stop folkmoot own-tpm; rm /var/lib/folkmoot-key/*`)
	startTPM("own-tpm") // as after a reboot; with no kernel to flush them, it would also run out of sessions
	found := m.run("root", `systemctl start folkmoot; `+doctor)
	expect(t, found, "the key file holds the key in use\n", "other users cannot read")
	t.Log(m.run("root", `nsenter -m -t "$(systemctl show folkmoot -p MainPID --value)" ls -l /run/credentials/folkmoot.service`))

	m.run("root", `systemctl stop folkmoot own-tpm`)
	startTPM("other-tpm")
	expect(t, m.run("root", `if systemctl start folkmoot; then exit 1; fi; journalctl --sync; journalctl -u folkmoot`), "CREDENTIALS")
}

// The runbook's test would pass if the watch were blind. Each address here is the test's own.
func TestRealStrayConnectionsAreSeen(t *testing.T) {
	t.Parallel()
	m := installed(t)
	if strays := m.strays(); strays != nil {
		t.Fatalf("a machine that did nothing shows %q", strays)
	}
	for host, sign := range map[string]string{
		switchAddress + ":7379":   switchAddress + " . tcp . 7379",
		"127.0.0.1:8080":          "127.0.0.1 . tcp . 8080",
		"[::1]:8080":              "::1 . tcp . 8080",
		"elsewhere.test:7379":     switchAddress + " . udp . 53",
		unroutedAddress + ":7379": "IpOutNoRoutes",
	} {
		out, _ := m.try(ordinaryUser, "folkmoot whoami --url 'http://"+host+"'")
		expect(t, out, "unavailable")
		expect(t, strings.Join(m.strays(), "\n"), sign)
	}
}

// runbook is the blocks of docs/runbook.md, by heading.
type runbook struct {
	*site
	steps    map[string][]step
	followed map[string]bool
}

type step struct {
	hosts        []string
	user, script string
}

var whereAndWho = regexp.MustCompile(`^sh\n# On (each machine|moot\d(?: and moot\d)?), as (root|yourself)\n`)

func readRunbook(t *testing.T, s *site) *runbook {
	page, err := os.ReadFile("../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	book := &runbook{site: s, steps: map[string][]step{}, followed: map[string]bool{}}
	for section := range strings.SplitSeq(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		parts := strings.Split(section, "```")
		for i := 1; i < len(parts); i += 2 {
			match := whereAndWho.FindStringSubmatch(parts[i])
			if match == nil {
				t.Fatalf("a block under %q does not say where it is typed and by whom", heading)
			}
			block := step{strings.Split(match[1], " and "), strings.Replace(match[2], "yourself", ordinaryUser, 1), parts[i][len(match[0]):]}
			if match[1] == "each machine" {
				block.hosts = hosts
			}
			book.steps[heading] = append(book.steps[heading], block)
		}
	}
	return book
}

// follow runs a section's blocks on the machines that they name, or on only some of those.
// They have no terminal, and so no token but those that they name.
func (b *runbook) follow(heading string, only ...string) {
	b.t.Helper()
	if b.followed[heading] = true; b.steps[heading] == nil {
		b.t.Fatalf("the runbook has no commands under %q", heading)
	}
	for _, block := range b.steps[heading] {
		for _, host := range block.hosts {
			if only == nil || slices.Contains(only, host) {
				ctx, cancel := context.WithTimeout(b.t.Context(), scriptLimit)
				out, err := b.machines[host].command(ctx, block.user, block.script).CombinedOutput()
				cancel()
				if b.t.Logf("%s, on %s:\n%s", heading, host, out); err != nil {
					b.t.Fatal(err)
				}
			}
		}
	}
}

// playDemo has the demo's own agents review their pull request, through both doors of all three members. Midway it stops the leader.
func playDemo(t *testing.T, s *site) {
	sh(t, "..", `CGO_ENABLED=0 go test -c -trimpath -vet=off -ldflags '-s -w' -tags real -o "$1/demo" ./node/cli/internal/demo && chmod 755 "$1/demo"`, s.transfer)
	cmd := s.machines["moot2"].command(t.Context(), ordinaryUser, `cd /media/transfer
		DEMO_HOSTS='moot2 moot3 moot1' DEMO_CA=$(cat ca.pem) DEMO_TOKEN=$(cat operator.token) ./demo 2>&1`)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var shown strings.Builder
	var stopped *machine
	for lines := bufio.NewScanner(output); lines.Scan(); {
		fmt.Fprintln(&shown, lines.Text())
		if host, asked := strings.CutPrefix(lines.Text(), "STOP "); asked {
			stopped = s.machines[host]
			stopped.run("root", "systemctl stop folkmoot")
			fmt.Fprintln(input, "stopped")
		}
	}
	if err := cmd.Wait(); err != nil || stopped == nil {
		t.Fatalf("the demo failed (%v):\n%s", err, &shown)
	}
	expect(t, shown.String(), "REFUSED (denied)", "the hash chain is intact")
	stopped.run("root", `systemctl start folkmoot; curl -fsS --retry 60 --retry-delay 1 --cacert /media/transfer/ca.pem "https://$(uname -n):7379/readyz"`)
}

// keepWriting writes through the saved login, and reads each write back, until stop is called. No command may fail.
func keepWriting(t *testing.T, m *machine, key string) (stop func()) {
	done := make(chan error, 1)
	go func() {
		out, err := m.try(ordinaryUser, "key="+key+`
			for ((n = 1; ; n++)); do
				folkmoot memory stash $key $n >/dev/null
				[ "$(folkmoot memory retrieve $key --field value)" = $n ]
				touch $key.began; [ ! -e $key.end ] || break; sleep 0.1
			done`)
		if err != nil {
			err = fmt.Errorf("a client failed while %s was upgraded: %w\n%s", key, err, out)
		}
		done <- err
	}()
	m.run(ordinaryUser, "until [ -e "+key+".began ]; do sleep 0.05; done")
	return func() {
		m.run(ordinaryUser, "touch "+key+".end")
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}
