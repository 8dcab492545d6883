package custody_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

var must = nodetest.Must

// findings has each as a line: "fail disk: DETAIL; ADVICE".
type findings struct {
	t     *testing.T
	lines []string
}

func listed(t *testing.T, all []doctor.Finding) findings {
	t.Helper()
	out := findings{t: t}
	for _, f := range all {
		if (f.Advice == "") != (f.Status == doctor.OK) {
			t.Errorf("advice goes with all that is not ok, and only that: %+v", f)
		}
		out.lines = append(out.lines, fmt.Sprintf("%s %s: %s; %s", f.Status, f.Check, f.Detail, f.Advice))
	}
	return out
}

// ask holds the disk to a limit that no machine misses, unless told another.
func ask(t *testing.T, m *nodetest.Member, token string, limits ...string) findings {
	t.Helper()
	input := map[string]string{"slow_sync": "1h"}
	if limits != nil {
		input[limits[0]] = limits[1]
	}
	var report doctor.Report
	must(t, m.Call(t.Context(), token, "doctor", input, &report))
	return listed(t, report.Findings)
}

func askStopped(t *testing.T, m *nodetest.Member) findings {
	t.Helper()
	return askStoppedWith(t, m, time.Hour)
}

func askStoppedWith(t *testing.T, m *nodetest.Member, slowSync time.Duration) findings {
	t.Helper()
	c := m.Config
	machine := doctor.Machine{DataDir: c.DataDir, KeyFile: c.KeyFile, TLSCert: c.TLSCert, TLSKey: c.TLSKey, MinFree: c.MinFree, Now: m.Clock.Now}
	_, all := doctor.Stopped(t.Context(), machine, doctor.Limits{SlowSync: op.TTL(slowSync)})
	return listed(t, all)
}

func (f findings) has(start, words string) bool {
	return slices.ContainsFunc(f.lines, func(line string) bool { return strings.HasPrefix(line, start) && strings.Contains(line, words) })
}

func (f findings) want(start, words string) findings {
	f.t.Helper()
	if !f.has(start, words) {
		f.t.Errorf("no finding is %q with %q:\n%s", start, words, strings.Join(f.lines, "\n"))
	}
	return f
}

func roomy(c *node.Config) { c.MinFree = 1 }

func TestBackupsAndStewardsTokensAreWatched(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, roomy, func(c *node.Config) { c.KeyFile = filepath.Join(t.TempDir(), "key") })
	must(t, os.Remove(filepath.Join(m.Config.DataDir, "admin.token")))
	ask(t, m, m.Admin).want("warn backup", "no backup")

	dir := filepath.Join(t.TempDir(), "backups")
	m.Config.BackupDir, m.Config.BackupPassphrase, m.Config.BackupEvery = dir, "correct horse", time.Hour
	m.Restart()
	nodetest.Eventually(t, "there is a backup", func() bool { return m.Do(m.Admin, "backup.status", "")["last_at"] != nil })
	if healthy := ask(t, m, m.Admin); len(healthy.lines) != 10 || healthy.has("warn", "") || healthy.has("fail", "") || healthy.has("skipped", "") {
		t.Errorf("a healthy member has:\n%s", strings.Join(healthy.lines, "\n"))
	}
	ask(t, m, m.Agent("watcher", "observer")).want("ok disk", "").want("skipped backup", "steward").want("skipped permissions", "steward")

	must(t, os.Rename(dir, dir+".away"))
	m.Clock.Advance(3 * time.Hour)
	nodetest.Eventually(t, "the schedule fails", func() bool {
		s := m.Do(m.Admin, "backup.status", "")
		return s["failure"] != nil && s["ledger_failure"] != nil
	})
	ask(t, m, m.Admin).want("fail backup", "scheduled backup failed").want("fail backup", "ledger").want("warn backup", "more than 2h")
	ask(t, m, m.Admin, "backup_age", "4h").want("ok backup", "3h0m0s ago")

	robot := m.Agent("robot", "steward")
	m.Do(m.Admin, "identity.rotate", `{"name":"admin","ttl":"15d"}`)
	ask(t, m, robot).want("ok stewards", "until 2030-01-16")
	m.Clock.Advance(48 * time.Hour)
	ask(t, m, robot).want("warn stewards", "identity rotate")
	m.Stop()
	m.Clock.Advance(14 * 24 * time.Hour)
	askStopped(t, m).want("fail stewards", "admin reset").want("warn backup", "more than 48h")
}

func TestSpaceAndTheDiskAreWatched(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, roomy, func(c *node.Config) { c.Quota = "100KiB" })
	m.Stop()
	askStoppedWith(t, m, time.Nanosecond).want("warn disk", "over 1ns")
	m.Restart()
	ask(t, m, m.Admin).want("ok space", "of a quota of 100 KiB")
	for _, status := range []string{"warn", "fail"} {
		m.Do(m.Admin, "memory.stash", fmt.Sprintf(`{"key":%q,"value":%q}`, status, strings.Repeat("x", 84<<10)))
		ask(t, m, m.Admin).want(status+" space", "--quota")
	}
	m.Do(m.Admin, "policy.set", `{"quota":"none"}`)

	must(t, os.Mkdir(filepath.Join(m.Config.DataDir, ".doctor"), 0o700)) // a write that not even root can make
	ask(t, m, m.Admin).want("fail disk", "cannot write")
	m.Stop()
	if m.Config.MinFree = 1 << 50; runtime.GOOS != "windows" {
		askStopped(t, m).want("fail disk", "cannot write").want("fail space", "--min-free")
	}
}

func TestMajorityAndClocksAreWatched(t *testing.T) {
	t.Parallel()
	m1, own := nodetest.Start(t), &nodetest.Clock{}
	m2 := m1.Join("m2")
	ask(t, m1, m1.Admin).want("warn majority", "third member")
	m3 := m1.Join("m3", func(c *node.Config) { c.Clock = own })
	ask(t, m1, m1.Admin).want("ok majority", "3 of 3").want("ok clocks", "3 members")
	own.Jump(5 * time.Second)
	ask(t, m1, m1.Admin).want("warn clocks", "m3 is 5s ahead")
	own.Jump(-time.Hour)
	ask(t, m1, m1.Admin).want("fail clocks", "m3 is 59m55s behind")

	m3.Stop()
	ask(t, m1, m1.Admin).want("warn majority", "no answer from m3")
	askStopped(t, m3).want("fail member", "not running").want("ok majority", "3 of 3").want("warn clocks", "behind the member's last entry")
	m2.Stop()
	ask(t, m1, m1.Admin).want("fail majority", "folkmoot recover")
	m1.Stop()
	askStopped(t, m1).want("fail majority", "1 of 3")
}

func writeCertificate(t *testing.T, c *node.Config, lasts time.Duration) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(lasts)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	must(t, os.WriteFile(c.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(c.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func TestCertificatesAreWatched(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) {
		c.TLSCert, c.TLSKey = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
		writeCertificate(t, c, 31*24*time.Hour)
	})
	ask(t, m, m.Admin).want("ok certificate", "lasts until")
	writeCertificate(t, &m.Config, 29*24*time.Hour)
	ask(t, m, m.Admin).want("warn certificate", "expires at")
	must(t, os.WriteFile(m.Config.TLSKey, nil, 0o600))
	ask(t, m, m.Admin).want("warn certificate", "cannot start again")
	writeCertificate(t, &m.Config, -time.Hour)
	ask(t, m, m.Admin).want("fail certificate", "expired at")
	m.Stop()
	askStopped(t, m).want("fail certificate", "expired at")
	must(t, os.Remove(m.Config.TLSKey))
	askStopped(t, m).want("fail certificate", "cannot be used")
}

func TestSecretsBesideTheDataAreNamed(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	data := filepath.Join(root, "data")
	m := nodetest.Start(t, func(c *node.Config) { c.DataDir = data })
	ask(t, m, m.Admin).want("warn keys", "a key file lies beside the data").want("warn keys", "admin.token lies beside the data")
	m.Stop()
	askStopped(t, m).want("warn keys", "a key file lies beside the data").want("warn keys", "admin.token lies beside the data")

	m.Config.KeyFile = filepath.Join(root, "key")
	must(t, os.Rename(filepath.Join(data, "key"), m.Config.KeyFile))
	must(t, os.Remove(filepath.Join(data, "admin.token")))
	if found := askStopped(t, m).want("ok keys", "not a stolen disk"); found.has("warn keys", "") {
		t.Errorf("with both moved away:\n%s", strings.Join(found.lines, "\n"))
	}
}

func TestPermissionsKeysAndDamageAreWatched(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	m := nodetest.Start(t, func(c *node.Config) { c.KeyFile = key })
	if dir := m.Config.DataDir; runtime.GOOS != "windows" {
		must(t, os.Chmod(key, 0o640))
		ask(t, m, m.Admin).want("ok permissions", "")
		for _, path := range []string{dir, key, filepath.Join(dir, "admin.token")} {
			must(t, os.Chmod(path, 0o755))
		}
		ask(t, m, m.Admin).want("warn permissions", "chmod 700 "+dir).want("fail permissions", "chmod 600 "+key).want("fail permissions", "admin.token")
	}
	must(t, os.Rename(key, key+".away"))
	ask(t, m, m.Admin).want("fail keys", "could not start again")
	m.Stop()
	askStopped(t, m).want("fail keys", "--key-file").want("skipped majority", "")

	must(t, os.Rename(key+".away", key))
	askStopped(t, m).want("ok keys", "").want("ok majority", "1 of 1")
	m.Restart() // the examination has changed nothing
	m.Stop()
	must(t, os.WriteFile(filepath.Join(m.Config.DataDir, "store.db"), make([]byte, 64<<10), 0o600))
	askStopped(t, m).want("fail member", "its files cannot be read")
}
