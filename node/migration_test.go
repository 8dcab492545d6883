package node_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/replicate"
)

// onStep is a log that runs its function, on the leader's own goroutine, after each step of a migration but the last.
type onStep struct {
	slog.Handler
	run func()
}

func (onStep) Enabled(context.Context, slog.Level) bool { return true }

func (h onStep) Handle(_ context.Context, r slog.Record) error {
	if r.Message == "took a step of the migration" {
		h.run()
	}
	return nil
}

func migrateInSteps(c *node.Config, records int, afterEach func()) {
	c.LimitMigrationSteps(records)
	c.Logger = slog.New(onStep{slog.DiscardHandler, afterEach})
}

// filesOf returns a directory as a crash would leave it. A member may be writing, so it reads until two passes agree.
func filesOf(dir string) map[string][]byte {
	var last map[string][]byte
	for {
		files := map[string][]byte{}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files[entry.Name()], _ = os.ReadFile(filepath.Join(dir, entry.Name()))
		}
		if maps.EqualFunc(files, last, bytes.Equal) {
			return files
		}
		last = files
	}
}

func directoryOf(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, data := range files {
		succeed(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

// Each run starts on what a crash after the last run's first step would have left, so every step is cut off once.
func TestAMigrationThatIsKilledAtEveryStepLosesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"full1/killed", "full1/wal"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := unpackFixture(t, name)
			kills := 0
			for ; ; kills++ {
				files := runOneStep(t, f.configs[0])
				if files == nil {
					break
				}
				f.configs[0].DataDir = directoryOf(t, files)
			}
			if kills < 10 {
				t.Errorf("it was killed only %d times", kills)
			}
			f.check()
		})
	}
}

// runOneStep returns the member's files as they were after its first step, or nil if that finished the migration.
func runOneStep(t *testing.T, config node.Config) (files map[string][]byte) {
	config.DataDir = directoryOf(t, filesOf(config.DataDir))
	ctx, stop := context.WithTimeout(t.Context(), fixturePatience)
	defer stop()
	migrateInSteps(&config, 100, func() {
		if files == nil {
			files = filesOf(config.DataDir)
			stop()
		}
	})
	member, err := node.Start(ctx, config)
	if err == nil {
		err = member.Close()
	}
	if !errors.Is(err, context.Canceled) {
		succeed(t, err)
	}
	return files
}

func TestAMigrationRefusesCallersAndOutlastsItsLeader(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "full1/cluster")
	release := f.borrowStoredAddresses()
	defer release()
	var steps atomic.Int32
	paused := make(chan int, 1)
	pause, resume := context.WithCancel(t.Context())
	defer resume()
	var members []*node.Node
	for i, config := range f.configs {
		migrateInSteps(&config, 10, func() {
			if steps.Add(1) == 30 {
				paused <- i
			}
			if steps.Load() >= 30 { // The lead may move meanwhile.
				<-pause.Done()
			}
		})
		members = append(members, startMember(t, config))
	}
	nodetest.Eventually(t, "the migration is under way", func() bool { return len(paused) > 0 })
	leader := <-paused

	for _, member := range members {
		wantUnavailable(t, member, f.Values["admin"], "being migrated to format 2")
	}

	// It hands over as it stops, so another member takes the next step.
	stopped := make(chan error, 1)
	go func() { stopped <- members[leader].Close() }()
	nodetest.Eventually(t, "another member takes a step", func() bool { return steps.Load() > 30 })
	resume()
	succeed(t, <-stopped)
	members[leader] = startMember(t, f.configs[leader])
	t.Cleanup(f.stop) // before each member's own cleanup, which would stop them one by one
	f.members = members
	f.awaitReady(t.Context())
	release()
	f.play("upgrade.txt")
	f.play("custody.txt")
	f.play("reads.txt")
}

func startMember(t *testing.T, config node.Config) *node.Node {
	member, err := node.Start(t.Context(), config)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, member.Close()) })
	return member
}

// wantUnavailable waits until a member gives the reason for a call, and checks that its readiness probe gives it too.
func wantUnavailable(t *testing.T, member *node.Node, token, reason string) {
	t.Helper()
	nodetest.Eventually(t, member.Name()+" says: "+reason, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		refusal, refused := errors.AsType[*node.Error](member.Call(ctx, token, "whoami", nil, nil))
		if !refused || refusal.Kind != "unavailable" {
			t.Fatalf("%s answered a call with %v", member.Name(), refusal)
		}
		return strings.Contains(refusal.Message, reason)
	})
	nodetest.Eventually(t, member.Name()+" is not ready, and says: "+reason, func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, member.URL()+"/readyz", nil)
		succeed(t, err)
		response, err := http.DefaultClient.Do(request)
		succeed(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode == http.StatusServiceUnavailable && bytes.Contains(body, []byte(reason))
	})
}

// olderMachine stands in for a member of format 1. It notes the last entry that it is given.
type olderMachine struct {
	replicate.Machine
	applied atomic.Uint64
}

func (m *olderMachine) Apply(index uint64, _ []byte) error { m.applied.Store(index); return nil }
func (m *olderMachine) Applied() uint64                    { return m.applied.Load() }
func (m *olderMachine) Checkpoint() error                  { return nil }

// Snapshot is called if the member leads one that is far behind, which must then wait for another leader.
func (m *olderMachine) Snapshot() (io.ReadCloser, func() (int64, error), error) {
	return nil, nil, errors.New("the stand-in has no state to send")
}

func TestAMigrationWaitsForAnOlderMemberAndLetsItLead(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "full1/cluster")
	defer f.borrowStoredAddresses()()
	config, machine := f.configs[1], &olderMachine{}
	copied := directoryOf(t, filesOf(config.DataDir))
	machine.applied.Store(openStore(t, config.DataDir).close().Index)
	dir, err := datadir.Open(copied, "")
	succeed(t, err)
	defer dir.Close()
	older, err := replicate.Open(t.Context(), replicate.Config{
		Dir: copied, Name: config.Name, Addr: config.RaftAddr, Sealer: dir.Keyring, Clock: f.clock, Machine: machine,
	})
	succeed(t, err)
	defer older.Close()
	succeed(t, older.Start())

	upgraded := startMember(t, f.configs[0])
	wantUnavailable(t, upgraded, f.Values["admin"], "later version than m2")
	if answer := redistest.Dial(t, upgraded.RedisAddr()).Do("AUTH " + f.Values["admin"]); !strings.Contains(answer, "later version than m2") {
		t.Errorf("AUTH gave %s", answer)
	}
	olderLeads := func() bool { leader, _ := older.Leader(); return leader.Local }
	nodetest.Eventually(t, "the older member has the whole log", func() bool { return olderLeads() && older.Confirm(t.Context()) == nil })
	before := machine.Applied()
	nodetest.Eventually(t, "the upgraded member has led", func() bool { return olderLeads() && older.HandOver(t.Context()) == nil })
	nodetest.Eventually(t, "it has handed the lead back", func() bool { return olderLeads() && older.Confirm(t.Context()) == nil })
	if machine.Applied() != before {
		t.Error("the older member was sent an entry")
	}

	// Two upgraded members are enough, once no older one is running. This one needs a snapshot of the old records first.
	succeed(t, older.Close())
	f.members = []*node.Node{upgraded, startMember(t, f.configs[2])}
	for _, member := range f.members {
		succeed(t, member.WaitReady(t.Context()))
		succeed(t, member.Call(t.Context(), f.Values["admin"], "whoami", nil, nil))
	}
	f.stop()
}

func TestOnlyAStartTakesADirectoryOutOfItsFormat(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "full1/bolt")
	config := f.configs[0]
	before := filesOf(config.DataDir)

	_, findings := doctor.Stopped(t.Context(), doctor.Machine{DataDir: config.DataDir, Now: f.clock.Now}, doctor.Limits{})
	if all := jsonOf(findings); !strings.Contains(all, "older format") || strings.Contains(all, "cannot be read") {
		t.Errorf("doctor found %s", all)
	}
	wantFailure(t, node.Recover(t.Context(), config, nil), "nothing to recover")
	after := filesOf(config.DataDir)
	if string(after["format"]) != "1\n" || !bytes.Equal(after[datadir.StoreFile], before[datadir.StoreFile]) {
		t.Error("the directory has changed")
	}

	succeed(t, node.ResetAdmin(t.Context(), config))
	after = filesOf(config.DataDir)
	if string(after["format"]) != "2\n" {
		t.Errorf("the format is %q", after["format"])
	}
	f.Values["admin"] = strings.TrimSpace(string(after[datadir.AdminTokenFile]))
	f.start()
	f.want("admin audit.verify {}", `"ok":true`)
}

func TestALedgerIsRepeatedOnABackupOfFormat1(t *testing.T) {
	t.Parallel()
	f := restoreFixture(t)
	f.start()
	f.play("upgrade.txt")
	f.play("custody.txt")
	f.play("life.txt") // which erases Quillfeather
	ledger := filepath.Join(t.TempDir(), "erasures.ledger")
	succeed(t, os.WriteFile(ledger, []byte(f.run("admin erase.ledger {}")), 0o600))
	f.stop()

	config := f.configs[0]
	config.DataDir = t.TempDir()
	from := node.Backup{File: bytes.NewReader(f.read("all.backup")), Passphrase: []byte(f.Values["passphrase"]), Ledgers: []string{ledger}}
	restored, err := node.Restore(t.Context(), config, from)
	succeed(t, err)
	if files := nodetest.Remnants(t, config.DataDir, "", "Quillfeather"); restored.Ledgers[0].Repeated == 0 || files != nil {
		t.Errorf("the restore says %+v, and what was erased is in %v", restored, files)
	}
}
