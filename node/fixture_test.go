package node_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// fixturePatience only bounds a test that is failing.
const fixturePatience = time.Minute

// fixtureDirectories are the data directories that unpackFixture takes. testdata/README.md says what each is.
var fixtureDirectories = []string{"full1/bolt", "full1/wal", "full1/killed", "full1/cluster", "served1/killed"}

func TestOldFixturesOpenWholeAndGoOn(t *testing.T) {
	t.Parallel()
	for _, name := range fixtureDirectories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unpackFixture(t, name).check()
		})
	}
}

func TestAnOldClustersSurvivorIsRecovered(t *testing.T) {
	t.Parallel()
	recoverFixture(t).check()
}

func recoverFixture(t *testing.T) *fixture {
	f := unpackFixture(t, "full1/cluster")
	defer f.borrowStoredAddresses()() // A recovery first looks for the others.
	f.configs = f.configs[1:2]
	succeed(t, node.Recover(t.Context(), f.configs[0], func(node.Survivor) error { return nil }))
	return f
}

// These are not in the shared scripts, because a restore drops them or life.txt lets them run out.
func TestOldInvitesBackupsAndWaitingTurnsAreRemembered(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "full1/killed")
	f.addMember("m2", t.TempDir())
	f.configs[1].Join = f.Values["invite"]
	f.reserveRaftPorts()
	f.start()
	f.play("upgrade.txt")
	f.play("custody.txt")
	f.play("reads.txt")
	f.want("admin backup.status {}", `"failed_at":"2030-02-01T09:00:55.101Z"`, `"ledger_failure":"on m1: `)
	f.want(`admin backup.done {"id":"$unfinished_backup"}`, "{}")
	f.want(`gpu turn.claim {"backends":["spare"]}`, `"name":"queued"`, `"fence":7`)
}

func TestAFullOldBackupRestoresAndGoesOn(t *testing.T) {
	t.Parallel()
	restoreFixture(t).check()
}

func restoreFixture(t *testing.T) *fixture {
	f := newFixture(t, "full1/backup")
	from := node.Backup{File: bytes.NewReader(f.read("all.backup")), Passphrase: []byte(f.Values["passphrase"])}
	_, err := node.Restore(t.Context(), f.addMember("m1", t.TempDir()), from)
	succeed(t, err)
	return f
}

func TestAFullOldExportImports(t *testing.T) {
	t.Parallel()
	f := importFixture(t)
	f.play("import.txt")
	f.play("upgrade.txt")
	f.play("reads.txt")
}

// importFixture starts the new cluster that import.txt fills.
func importFixture(t *testing.T) *fixture {
	f := newFixture(t, "full1/export")
	f.imported = true
	dir := f.addMember("m1", t.TempDir()).DataDir
	f.start()
	token, err := os.ReadFile(filepath.Join(dir, "admin.token"))
	succeed(t, err)
	f.Values["admin"] = strings.TrimSpace(string(token))
	return f
}

// fixture is a copy of what an earlier version stored, with the members that are to open it.
type fixture struct {
	manifest
	t            *testing.T
	folder, name string
	imported     bool // It is a new cluster, filled from the saved export.

	clock   *nodetest.Clock
	configs []node.Config
	members []*node.Node

	doors []fixtureDoors
	http  *http.Client
	redis map[string]*redistest.Conn
	turn  int    // the number of lines played
	last  string // the answer to the last call
}

// manifest is a folder's fixture.json.
type manifest struct {
	// OpensAt is the time at which the members start again.
	OpensAt string `json:"opens_at"`
	// Values has each identity's token, and the scripts' other variables.
	Values map[string]string `json:"values"`
	// Trails has what audit.verify said of each fixture, shortly before it was saved.
	Trails map[string]trail `json:"trails"`
}

type trail struct {
	Records int    `json:"records"`
	Head    string `json:"head"`
}

type fixtureDoors interface {
	URL() string
	RedisAddr() string
}

func newFixture(t *testing.T, name string) *fixture {
	f := &fixture{t: t, clock: &nodetest.Clock{}, http: &http.Client{Transport: &http.Transport{}, Timeout: fixturePatience}}
	f.folder, f.name = filepath.Split(filepath.Join("testdata", name))
	succeed(t, json.Unmarshal(f.read("fixture.json"), &f.manifest))
	f.setClock(f.OpensAt)
	return f
}

func (f *fixture) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(f.folder, name))
	succeed(f.t, err)
	if strings.HasSuffix(name, ".gz") {
		zipped, err := gzip.NewReader(bytes.NewReader(data))
		succeed(f.t, err)
		data, err = io.ReadAll(zipped)
		succeed(f.t, err)
	}
	return data
}

// unpackFixture copies a fixture's data directories, and starts nothing. Before it calls check, a test
// may start and kill members from f.configs as often as it likes, provided that it leaves the clock alone.
// Several members find each other only with borrowStoredAddresses.
func unpackFixture(t *testing.T, name string) *fixture {
	f := newFixture(t, name)
	archives, _ := filepath.Glob(filepath.Join(f.folder, f.name+"*.tar.gz"))
	if len(archives) == 0 {
		t.Fatalf("there is no fixture %s", name)
	}
	for i, archive := range archives {
		unpack(t, archive, f.addMember(fmt.Sprint("m", i+1), t.TempDir()).DataDir)
	}
	if len(archives) > 1 {
		f.reserveRaftPorts()
	}
	return f
}

func (f *fixture) addMember(name, dir string) node.Config {
	config := node.Config{DataDir: dir, Name: name, RedisAddr: "127.0.0.1:0", HTTPAddr: "127.0.0.1:0", Clock: f.clock}
	config.ElectionTimeout = nodetest.SteadyElections
	f.configs = append(f.configs, config)
	f.t.Cleanup(f.stop)
	return config
}

// start starts every member, and waits until all are ready.
func (f *fixture) start() {
	if len(f.configs) > 1 {
		defer f.borrowStoredAddresses()()
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), fixturePatience)
	defer cancel()
	for _, config := range f.configs {
		member, err := node.Start(ctx, config)
		succeed(f.t, err)
		f.members = append(f.members, member)
	}
	f.awaitReady(ctx)
}

// awaitReady waits until scripts can be played on the members that have been started.
func (f *fixture) awaitReady(ctx context.Context) {
	f.redis = map[string]*redistest.Conn{}
	for _, member := range f.members {
		succeed(f.t, member.WaitReady(ctx))
		f.doors = append(f.doors, member)
	}
	if len(f.members) > 1 {
		f.awaitIntroductions()
	}
}

// stop closes the members together. One by one, the last would wait in vain for a majority to take its audit records.
func (f *fixture) stop() {
	f.http.CloseIdleConnections()
	nodetest.Drain(f.members...)
	var stopping sync.WaitGroup
	for _, member := range f.members {
		stopping.Go(func() {
			if err := member.Close(); err != nil {
				f.t.Errorf("stopping %s: %v", member.Name(), err)
			}
		})
	}
	stopping.Wait()
	f.members, f.doors = nil, nil
}

// setClock moves only the wall clock, and waits until each member has learned that the others agree. If the monotonic
// clock moved too, a probe that was under way would make it seem that the wall clocks had been set back.
func (f *fixture) setClock(to string) {
	at, err := time.Parse(time.RFC3339, to)
	succeed(f.t, err)
	f.clock.Jump(at.Sub(f.clock.Now()))
	for _, member := range f.members {
		nodetest.Eventually(f.t, member.Name()+" has the time", func() bool {
			var status struct{ Time time.Time }
			return member.Call(f.t.Context(), f.Values["admin"], "cluster.status", nil, &status) == nil && status.Time.Equal(at)
		})
	}
}

// check starts the members, and fails the test unless they have all that was saved and can go on from there.
func (f *fixture) check() {
	f.start()
	f.play("upgrade.txt")
	f.play("custody.txt")
	f.play("reads.txt")
	f.checkSignatures()

	// This opens every record and block, whether or not a read shows it, and writes it as this version does.
	f.run("admin store.compact {}")
	f.want(`admin key.status {"wait":"50s"}`, `"state":"done"`)
	f.stop()
	f.start()
	f.play("reads.txt")
	saved := f.Trails[f.name]
	f.want(fmt.Sprintf(`admin audit.verify {"records":%d}`, saved.Records), `"ok":true`, saved.Head)

	f.play("life.txt")
	f.checkSignatures()
}

func (f *fixture) want(command string, words ...string) {
	f.t.Helper()
	answer := f.run(command)
	for _, word := range words {
		if !strings.Contains(answer, word) {
			f.t.Errorf("%s lacks %s: %s", command, word, answer)
		}
	}
}

// checkSignatures verifies the ledger and every erasure's receipt, under the key that the fixture was saved with.
func (f *fixture) checkSignatures() {
	type signed struct {
		Statement string
		Signature []byte
	}
	var key []byte
	var ledger signed
	var erasures struct {
		Items []struct {
			ID      string
			Receipt signed
		}
	}
	succeed(f.t, json.Unmarshal([]byte(jsonOf(f.Values["public_key"])), &key))
	succeed(f.t, json.Unmarshal([]byte(f.run("admin erase.ledger {}")), &ledger))
	succeed(f.t, json.Unmarshal([]byte(f.run("admin erase.list {}")), &erasures))
	for _, erasure := range erasures.Items {
		for _, s := range []signed{erasure.Receipt, ledger} {
			if !ed25519.Verify(key, []byte(s.Statement), s.Signature) || !strings.Contains(s.Statement, erasure.ID) {
				f.t.Errorf("this does not prove %s: %+v", erasure.ID, s)
			}
		}
	}
}
