package node_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/nodetest"
)

const passphrase = "correct horse battery"

// backupKey is derived once, since that is slow by design.
var backupKey = sync.OnceValues(archive.Passphrase(passphrase).NewKey)

var succeed = nodetest.Must

func wantFailure(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func askForBackup(t *testing.T, m *nodetest.Member, token string) (status int, body []byte) {
	t.Helper()
	key, err := backupKey()
	succeed(t, err)
	input, _ := json.Marshal(key)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, m.URL()+"/v1/backup", bytes.NewReader(input))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	succeed(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	succeed(t, err)
	return response.StatusCode, body
}

func takeBackup(t *testing.T, m *nodetest.Member) []byte {
	t.Helper()
	status, file := askForBackup(t, m, m.Admin)
	if status != http.StatusOK {
		t.Fatalf("%d: %s", status, file)
	}
	return file
}

// restoreOver stops m, and starts it again from a backup, in a new directory and under a new name.
func restoreOver(t *testing.T, m *nodetest.Member, from node.Backup) node.Restored {
	t.Helper()
	m.Stop()
	m.Config.DataDir, m.Config.KeyFile = filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "key")
	m.Config.Name, m.Config.Join, from.Passphrase = "restored", "", []byte(passphrase)
	restored, err := node.Restore(t.Context(), m.Config, from)
	succeed(t, err)
	m.Restart()
	return restored
}

func TestABackupFromAFollowerRestoresAsANewCluster(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 2)
	leader, m := c.Leader(), c.Follower()
	agent := leader.Agent("scout", "steward")
	if status, body := askForBackup(t, m, agent); status != http.StatusForbidden || !bytes.Contains(body, []byte("human")) {
		t.Errorf("an agent got %d: %.200q", status, body)
	}
	oldAuthority := m.Do(m.Admin, "cluster.ca", "")["certificate"]

	var acknowledged atomic.Int64
	var stop atomic.Bool
	var writing sync.WaitGroup
	writer := dial(t, leader, agent)
	writing.Go(func() {
		for n := int64(1); !stop.Load() && writer.MSet(t.Context(), "left", n, "right", n).Err() == nil; n++ {
			acknowledged.Store(n)
		}
	})
	nodetest.Eventually(t, "writes flow", func() bool { return acknowledged.Load() > 3 })
	_, _ = backupKey()
	before := acknowledged.Load()
	file := takeBackup(t, m)
	stop.Store(true)
	writing.Wait()
	if bytes.Contains(file, []byte("scout")) {
		t.Error("the backup is not sealed")
	}

	leader.Stop()
	restoreOver(t, m, node.Backup{File: bytes.NewReader(file)})
	if _, err := os.Stat(filepath.Join(m.Config.DataDir, "key")); err == nil {
		t.Error("the key is beside the data, in spite of KeyFile")
	}
	m.Want(m.Admin, "cluster.status", "", `{"members":[{"name":"restored","voter":true}]}`)
	m.WantTrail(`{"op":"backup.take","actor":"admin"}`, `[{"outcome":"ok","door":"http"}]`)
	m.WantTrail(`{"op":"cluster.restore"}`, `[{"actor":"folkmoot","outcome":"ok"}]`)
	m.Want(m.Admin, "audit.verify", "", `{"ok":true}`)
	if m.Do(m.Admin, "cluster.ca", "")["certificate"] == oldAuthority {
		t.Error("the restored cluster has the old authority")
	}

	// A joiner gets it all, though no log holds it.
	reader := dial(t, m.Join("joiner"), agent)
	left, _ := reader.Get(t.Context(), "left").Int64()
	if right, _ := reader.Get(t.Context(), "right").Int64(); left != right || left < before {
		t.Errorf("restored %d and %d, where %d was acknowledged before the backup", left, right, before)
	}
}

func TestADamagedBackupIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	succeed(t, dial(t, m, m.Admin).Set(t.Context(), "large", strings.Repeat("x", 600<<10), 0).Err())
	file, other := takeBackup(t, m), takeBackup(t, m)
	key, _ := backupKey()
	verify := func(file []byte) error { _, err := archive.Verify(bytes.NewReader(file), key); return err }
	succeed(t, verify(file))

	const header, framing = 88, 4 + 28
	starts := []int{header}
	for at := header; at < len(file); starts = append(starts, at) {
		at += framing + int(binary.BigEndian.Uint32(file[at:])&^(1<<31))
	}
	flip := func(at int) []byte { changed := slices.Clone(file); changed[at] ^= 2; return changed }
	for at := range header {
		wantFailure(t, verify(file[:at]), "cut short")
		if err := verify(flip(at)); err == nil || strings.Contains(err.Error(), "passphrase") {
			t.Errorf("a change to byte %d gave %v", at, err)
		}
	}
	for _, at := range starts[:len(starts)-1] {
		wantFailure(t, verify(file[:at]), "cut short")
		wantFailure(t, verify(file[:at+9]), "cut short")
		wantFailure(t, verify(flip(at+20)), "altered")
	}
	first, second := file[starts[1]:starts[2]], file[starts[2]:starts[3]]
	wantFailure(t, verify(slices.Concat(file[:starts[1]], second, first, file[starts[3]:])), "altered")
	wantFailure(t, verify(slices.Concat(other[:header], file[header:])), "altered")
	wantFailure(t, verify(append(slices.Clone(file), '\n')), "altered")
	wantFailure(t, verify(flip(18)), "run a newer folkmoot")
	wantFailure(t, verify([]byte("SQLite format 3")), "not a Folkmoot backup")

	// Seals that are in order do not vouch for what was sealed.
	opened, err := archive.Open(bytes.NewReader(file), key)
	succeed(t, err)
	snapshot, _ := io.ReadAll(opened)
	snapshot[bytes.Index(snapshot, []byte("xxxx"))] = 'y'
	var resealed bytes.Buffer
	succeed(t, archive.Write(&resealed, key, opened.Manifest, bytes.NewReader(snapshot)))
	wantFailure(t, verify(resealed.Bytes()), "checksum")

	parent := t.TempDir()
	restore := func(dir string, file []byte, passphrase string) error {
		_, err := node.Restore(t.Context(), node.Config{DataDir: dir}, node.Backup{File: bytes.NewReader(file), Passphrase: []byte(passphrase)})
		return err
	}
	wantFailure(t, restore(filepath.Join(parent, "new"), file, "wrong"), "wrong passphrase")
	wantFailure(t, restore(filepath.Join(parent, "new"), file[:len(file)-1], passphrase), "cut short")
	wantFailure(t, restore(parent, flip(starts[2]+99), passphrase), "altered")
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("failed restores left %v", left)
	}
	wantFailure(t, restore(m.Config.DataDir, file, passphrase), "never writes over data")
}

// The file was written by the first version that had backups. Never replace it: add another.
func TestAnOldBackupStillRestores(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("testdata/format1.backup")
	succeed(t, err)
	token, err := os.ReadFile("testdata/format1.token")
	succeed(t, err)
	m := nodetest.Start(t)
	restoreOver(t, m, node.Backup{File: bytes.NewReader(file)})
	m.Admin = strings.TrimSpace(string(token))
	m.Want(m.Admin, "pattern.get", `{"id":"pat_1"}`, `{"name":"Eager loading","status":"active"}`)
	m.Want(m.Admin, "audit.verify", "", `{"ok":true}`)
}

func TestTheScheduleKeepsTheNewestAndReportsFailure(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "backups")
	foreign := filepath.Join(dir, "folkmoot-00000000-20200101T000000Z.backup")
	succeed(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(foreign, nil, 0o600)))
	m := nodetest.Start(t, func(c *node.Config) {
		c.BackupDir, c.BackupPassphrase, c.BackupEvery, c.BackupKeep = dir, passphrase, time.Hour, 2
	})
	awaitStatus := func(field string, want any) {
		t.Helper()
		nodetest.Eventually(t, fmt.Sprint(field, " is ", want), func() bool { return m.Do(m.Admin, "backup.status", "")[field] == want })
	}
	awaitStatus("last_at", "2030-01-01T00:00:00Z")
	m.Clock.Advance(30 * time.Minute)
	m.Restart() // takes none, since none is due
	m.Want(m.Admin, "backup.status", "", `{"age_seconds":1800,"scheduled":true,"verified":true}`)
	m.Clock.Advance(30 * time.Minute)
	awaitStatus("last_at", "2030-01-01T01:00:00Z")

	succeed(t, os.Rename(dir, dir+".away"))
	m.Clock.Advance(time.Hour)
	awaitStatus("failed_at", "2030-01-01T02:00:00Z")
	succeed(t, os.Rename(dir+".away", dir))
	m.Clock.Advance(5 * time.Minute)
	awaitStatus("last_at", "2030-01-01T02:05:00Z")
	m.Want(m.Admin, "backup.status", "", `{"failure":null}`)
	m.WantError(m.Admin, "backup.done", `{"id":"invented"}`, "not_found", "no unfinished backup")
	m.Trail(`{"op":"backup.scheduled"}`, 3)

	m.Stop()
	files, _ := filepath.Glob(filepath.Join(dir, "*.backup"))
	if len(files) != 3 || files[0] != foreign || !strings.Contains(files[1], "T010000Z") || !strings.Contains(files[2], "T020500Z") {
		t.Errorf("the folder holds %v", files)
	}
	m.Config.BackupPassphrase = ""
	_, err := node.Start(t.Context(), m.Config)
	wantFailure(t, err, "always encrypted")
}

func TestMembersThatShareAFolderTakeEachBackupOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := nodetest.StartCluster(t, 3, func(c *node.Config) {
		c.BackupDir, c.BackupPassphrase, c.BackupEvery = dir, passphrase, time.Hour
	})
	m := c.Members[0]
	awaitBackup := func(at string) {
		nodetest.Eventually(t, "there is a backup of "+at, func() bool { return m.Do(m.Admin, "backup.status", "")["last_at"] == at })
	}
	awaitBackup("2030-01-01T00:00:00Z")

	// A draft stands for a member at work, for as long as it is fresh.
	files, _ := filepath.Glob(filepath.Join(dir, "*.backup"))
	draft := filepath.Join(dir, "."+filepath.Base(files[0])[:len("folkmoot-00000000-")]+"other.1"+archive.DraftSuffix)
	succeed(t, os.WriteFile(draft, nil, 0o600))
	m.Clock.Advance(time.Hour)
	for range 6 { // A member removes an abandoned draft whenever it looks, so this counts their looks.
		abandoned := strings.Replace(draft, "other.1", "other.2", 1)
		succeed(t, os.WriteFile(abandoned, nil, 0o600))
		succeed(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-48*time.Hour)))
		nodetest.Eventually(t, "a member looks", func() bool { _, err := os.Stat(abandoned); return err != nil })
	}
	m.Want(m.Admin, "backup.status", "", `{"last_at":"2030-01-01T00:00:00Z"}`)
	succeed(t, os.Chtimes(draft, time.Time{}, time.Now().Add(-48*time.Hour)))
	awaitBackup("2030-01-01T01:00:00Z")
	if _, err := os.Stat(draft); err == nil {
		t.Error("an abandoned draft stays")
	}
	if taken := m.Trail(`{"op":"backup.scheduled"}`, 2); len(taken) != 2 {
		t.Errorf("%d backups were taken where two were due", len(taken))
	}
}
