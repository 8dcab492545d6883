package node_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/nodetest"
)

func withTLS(c *node.Config) { c.TLSNames = []string{"ward.example"} }

// greet connects as a client that trusts one authority, and returns the certificates that it was shown.
func greet(t *testing.T, m *nodetest.Member, authority string) ([]*x509.Certificate, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "ward.example"}
	config.RootCAs.AppendCertsFromPEM([]byte(authority))
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", m.RedisAddr())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates, nil
}

func wantTrusted(t *testing.T, m *nodetest.Member, authority string, want bool) {
	t.Helper()
	if _, err := greet(t, m, authority); (err == nil) != want {
		t.Errorf("%s should be trusted: %v, and the handshake gave %v", m.Name(), want, err)
	}
}

func awaitAuthority(t *testing.T, m *nodetest.Member, authority string) {
	t.Helper()
	nodetest.Eventually(t, m.Name()+" has the new ca.pem", func() bool {
		text, _ := os.ReadFile(filepath.Join(m.Config.DataDir, "ca.pem"))
		return string(text) == authority
	})
}

func authorityOf(m *nodetest.Member) string {
	return m.Do(m.Admin, "cluster.ca", "")["certificate"].(string)
}

func signingKeys(m *nodetest.Member) (ed25519.PublicKey, []signing.Former) {
	return signing.ParseKeys(m.Do(m.Admin, "signing.key", "")["pem"].(string))
}

type signedErasure struct{ Receipt, Countersigned *signing.Signed }

func awaitErasure(t *testing.T, m *nodetest.Member, id any) (e signedErasure) {
	t.Helper()
	succeed(t, m.Call(t.Context(), m.Admin, "erase.status", map[string]any{"id": id, "wait": "25s"}, &e))
	return e
}

func requestErasure(m *nodetest.Member, subject string) (id any) {
	return m.Do(m.Admin, "erase.request", nodetest.Object("subject", subject, "reason", "ticket 1"))["id"]
}

func exportedTrail(t *testing.T, m *nodetest.Member) []byte {
	t.Helper()
	var page audit.Page
	var file bytes.Buffer
	succeed(t, m.Call(t.Context(), m.Admin, "audit.export", audit.ExportInput{}, &page))
	succeed(t, auditfile.NewWriter(&file, auditfile.JSONL).Write(page))
	return file.Bytes()
}

func savedLedger(t *testing.T, m *nodetest.Member) (path, cluster string) {
	t.Helper()
	ledger := m.Do(m.Admin, "erase.ledger", "")
	var statement struct{ Cluster string }
	succeed(t, json.Unmarshal([]byte(ledger["statement"].(string)), &statement))
	text, _ := json.Marshal(ledger)
	path = filepath.Join(t.TempDir(), "saved.ledger")
	succeed(t, os.WriteFile(path, text, 0o600))
	return path, statement.Cluster
}

func TestAMachineThatNeverLearnsOfItsRemovalKeepsNoPowerAfterAReissue(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3, withTLS).Members
	gone, m2, m3 := members[0], members[1], members[2]
	pinAddresses(m2, m3)
	adminToken, bob := gone.Admin, gone.Human("bob", "steward")
	m2.Admin = gone.Human("carol", "steward")
	m3.Admin = m2.Admin
	gone.Do(bob, "memory.stash", `{"key":"visit","value":"a cough","subjects":["patient-7"]}`)
	oldAuthority, oldTrail := authorityOf(m2), exportedTrail(t, m2)
	oldKey, _ := signingKeys(m2)
	gone.Stop()
	m2.Do(m2.Admin, "cluster.remove", `{"name":"m1"}`)
	erasure := requestErasure(m2, "patient-7")
	var receipt struct{ Unreached []struct{ Name string } }
	succeed(t, awaitErasure(t, m2, erasure).Receipt.Open(oldKey, &receipt))
	if len(receipt.Unreached) != 1 || receipt.Unreached[0].Name != "m1" {
		t.Errorf("the receipt names %v as unreached", receipt.Unreached)
	}
	m2.Do(m2.Admin, "identity.update", `{"name":"bob","disabled":true}`)
	wantOwed(t, m3, "m1")

	// Out of the others' reach it is recovered, and serves what was erased to a disabled token.
	m3.Lead() // a leader that stopped first would hand over, and leave the other with records to commit
	nodetest.Drain(m2.Node, m3.Node)
	m2.Stop()
	m3.Stop()
	succeed(t, node.Recover(t.Context(), gone.Config, goAhead))
	gone.Restart()
	m2.Resume()
	m3.Restart()
	gone.Want(bob, "memory.retrieve", `{"key":"visit"}`, `{"value":"a cough"}`)
	wantTrusted(t, gone, oldAuthority, true)

	invite := m2.Do(m2.Admin, "cluster.invite", "")["invite"].(string)
	m2.WantError(m2.Admin, "cluster.reissue", `{"overlap":"91d"}`, "invalid", "90 days")
	newAuthority := m3.Do(m3.Admin, "cluster.reissue", `{"overlap":"1h"}`)["certificate"].(string)
	m3.WantError(m3.Admin, "cluster.reissue", "", "conflict", "give overlap")
	wantOwed(t, m2)
	m2.WantError(adminToken, "whoami", "", "unauthenticated", "")
	for _, m := range members[1:] {
		awaitAuthority(t, m, newAuthority)
		wantTrusted(t, m, oldAuthority, true)
		wantTrusted(t, m, newAuthority, true)
	}
	_, err := node.Start(t.Context(), node.Config{DataDir: t.TempDir(), Name: "late", Join: invite})
	wantFailure(t, err, "older than a cluster.reissue")
	if shown, _ := greet(t, m2, newAuthority); len(shown) != 2 || time.Until(shown[1].NotAfter) > time.Hour+time.Minute {
		t.Error("what links the old authority to the new outlasts the overlap")
	}
	m2.Clock.Advance(time.Hour)
	for _, m := range members[1:] {
		wantTrusted(t, m, oldAuthority, false)
		wantTrusted(t, m, newAuthority, true)
	}
	wantTrusted(t, gone, newAuthority, false)

	key, former := signingKeys(m2)
	signed := awaitErasure(t, m2, erasure)
	succeed(t, signed.Receipt.Open(former[0].PublicKey, &receipt))
	succeed(t, signed.Countersigned.Open(key, &receipt))
	wantFailure(t, signed.Receipt.Open(key, &receipt), "another cluster")
	pinned := auditfile.Options{Key: key, Former: former}
	if v, _ := auditfile.Verify(bytes.NewReader(oldTrail), pinned); !v.OK || v.KeyReplacedAt.IsZero() {
		t.Errorf("an export from before the reissue: %+v", v)
	}
	if v, _ := auditfile.Verify(bytes.NewReader(exportedTrail(t, gone)), pinned); !strings.Contains(v.Problem, "had been replaced") {
		t.Errorf("an export of the retired machine: %+v", v)
	}
	forged, _ := savedLedger(t, gone)
	from := node.Backup{File: bytes.NewReader(backupOverTLS(t, m2)), Passphrase: []byte(passphrase), Ledgers: []string{forged}}
	_, err = node.Restore(t.Context(), node.Config{DataDir: filepath.Join(t.TempDir(), "data")}, from)
	wantFailure(t, err, "had been replaced")
	nodetest.Drain(m2.Node, m3.Node)
}

func backupOverTLS(t *testing.T, m *nodetest.Member) []byte {
	t.Helper()
	key, err := backupKey()
	succeed(t, err)
	input, _ := json.Marshal(key)
	_, _, file := fetch(t, m, "POST", "/v1/backup", string(input), "Authorization", "Bearer "+m.Admin)
	return []byte(file)
}

func TestMembersFollowAReissueThatTheyMissed(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3, withTLS).Members
	m1, m2, m3 := members[0], members[1], members[2]
	pinAddresses(members...)
	first := authorityOf(m1)
	_, id := savedLedger(t, m1)
	m3.Stop()
	m2.Stop()
	missed := copyOf(t, m2)
	m2.Restart()
	m1.Do(m1.Admin, "cluster.reissue", `{"overlap":0}`)
	wantTrusted(t, m1, first, false)
	m2.Lead()
	latest := m1.Do(m1.Admin, "cluster.reissue", `{"overlap":0}`)["certificate"].(string)

	// As if m2 was killed once it had applied both, and before it had saved either.
	m2.Stop()
	for _, name := range []string{"member", "raft-member", "ca.pem"} {
		before, err := os.ReadFile(filepath.Join(missed.DataDir, name))
		succeed(t, err)
		rewrite(t, m2, name, func([]byte) []byte { return before })
	}
	m2.Restart() // with its first invite

	// m3 knows only the first authority, and must be repaired too.
	rewrite(t, m3, "store.db", cutShort)
	m3.Restart()
	for _, m := range append(members, m2.Join("m4", withTLS)) {
		awaitAuthority(t, m, latest)
		wantTrusted(t, m, latest, true)
		wantTrusted(t, m, first, false)
		if _, now := savedLedger(t, m); now != id {
			t.Errorf("the cluster's id on %s went from %s to %s", m.Name(), id, now)
		}
	}
}

func TestAReissueSparesTheCallersOwnTokenAndSaysSo(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	gone, m := members[0], members[1]
	gone.Stop()
	m.Do(m.Admin, "cluster.remove", `{"name":"m1"}`)
	const advice = "identity rotate admin"
	warning, owed := m.Do(m.Admin, "cluster.reissue", "")["warning"], m.Do(m.Admin, "cluster.status", "")["owed"]
	if said := fmt.Sprint(warning, owed); strings.Count(said, advice) != 2 {
		t.Errorf("the answer and the status say %s", said)
	}
	m.Admin = m.Do(m.Admin, "identity.rotate", "")["token"].(string)
	wantOwed(t, m)
}

func TestALedgerUnderAReplacedKeyErasesOnlyIfItIsNamed(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "memory.stash", `{"key":"visit","value":"a cough","subjects":["patient-7"]}`)
	before := takeBackup(t, m)
	m.Do(m.Admin, "cluster.reissue", "")
	after := takeBackup(t, m)

	restoreOver(t, m, node.Backup{File: bytes.NewReader(before)}) // so it has only the old key
	awaitErasure(t, m, requestErasure(m, "patient-7"))
	ledger, _ := savedLedger(t, m)
	found := node.Backup{File: bytes.NewReader(after), Passphrase: []byte(passphrase), LedgerDir: filepath.Dir(ledger)}
	_, err := node.Restore(t.Context(), node.Config{DataDir: filepath.Join(t.TempDir(), "data")}, found)
	wantFailure(t, err, "vouch for it by name")
	restoreOver(t, m, node.Backup{File: bytes.NewReader(after), Ledgers: []string{ledger}})
	m.WantError(m.Admin, "memory.retrieve", `{"key":"visit"}`, "not_found", "")
}

func TestBackupsAndLedgersOutliveAReissue(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "memory.stash", `{"key":"visit","value":"a cough","subjects":["patient-7"]}`)
	oldBackup := takeBackup(t, m)
	oldLedger, _ := savedLedger(t, m)
	oldKey, _ := signingKeys(m)
	m.Clock.Advance(time.Minute)
	authority := m.Do(m.Admin, "cluster.reissue", "")["certificate"].(string)
	m.Clock.Advance(time.Minute)
	awaitErasure(t, m, requestErasure(m, "patient-7"))
	newBackup := takeBackup(t, m)
	newLedger, _ := savedLedger(t, m)

	restoreOver(t, m, node.Backup{File: bytes.NewReader(oldBackup), LedgerDir: filepath.Dir(newLedger)})
	m.WantError(m.Admin, "memory.retrieve", `{"key":"visit"}`, "not_found", "")
	if key, _ := signingKeys(m); key.Equal(oldKey) {
		t.Error("the restore brought back a signing key that its ledger shows to be replaced")
	}

	restoreOver(t, m, node.Backup{File: bytes.NewReader(newBackup), LedgerDir: filepath.Dir(oldLedger)})
	if authorityOf(m) == authority {
		t.Error("a restored cluster took its forerunner's authority")
	}
	m.Do(m.Admin, "cluster.reissue", "")
}
