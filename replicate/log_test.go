package replicate

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/raft"
)

func TestFarBehindMemberReturnsBySnapshot(t *testing.T) {
	cluster := newCluster(t)
	cluster.logBytes = 16 << 10
	a, b, c := cluster.three()
	c.stop()
	entries := numbered(60, 2<<10)
	write(t, entries, a, b)
	for _, m := range []*member{a, b} {
		eventually(t, "the log on disk is bounded", func() bool {
			first, last, err := m.log.disk.bounds()
			return err == nil && last-first < 16
		})
	}

	c.machine.failRestores = 1
	wantEntries(t, entries, c.start())
	if c.machine.restores == 0 {
		t.Fatal("it caught up without a snapshot")
	}
	write(t, []string{"more"}, a, b, c)
	c.stop()
	wantEntries(t, append(entries, "more"), c.start(), cluster.join("d", b))
}

func TestACatchUpHoldsCutsUpToACeiling(t *testing.T) {
	cluster := newCluster(t)
	cluster.logBytes = 16 << 10
	a := cluster.found()
	cuts := func() uint64 { return a.log.newestMarker().Index }
	release := a.suspendCuts()
	write(t, numbered(40, 2<<10), a)
	if cuts() != 0 {
		t.Fatal("the log was cut under a member that is catching up")
	}
	write(t, numbered(100, 2<<10), a)
	eventually(t, "the ceiling forces a cut", func() bool { return cuts() != 0 })
	write(t, numbered(20, 2<<10), a)
	held := cuts()
	release()
	eventually(t, "the cut that was held follows", func() bool { return cuts() > held })
}

func TestSnapshotReplacesALongerUncommittedLog(t *testing.T) {
	a, b, c := newCluster(t).three()
	a.stop()
	// What a leader that was cut off would hold: entries that nobody else has.
	log, err := openLog(logOptions{a.cfg.Dir, a.cfg.Sealer, defaultLogBytes, ""})
	must(t, err)
	var lost []*raft.Log
	for i := range uint64(50) {
		lost = append(lost, &raft.Log{Index: log.lastIndex() + 1 + i, Term: log.index.at(log.lastIndex()).term, Data: []byte("lost")})
	}
	must(t, log.StoreLogs(lost))
	must(t, log.close())

	write(t, []string{"kept"}, b, c)
	wantEntries(t, []string{"kept"}, b, c)
	must(t, b.cutLog(0))
	must(t, c.cutLog(0))
	// A new leader holds no append from before the cut, ready to send again.
	must(t, b.Transfer(patient(t), b.ID()))
	must(t, c.Transfer(patient(t), c.ID()))
	must(t, b.Transfer(patient(t), b.ID()))
	wantEntries(t, []string{"kept"}, a.start())
	write(t, []string{"next"}, a, b, c)
	wantEntries(t, []string{"kept", "next"}, a)
	if a.machine.restores != 1 {
		t.Fatalf("it took %d snapshots, want one and then entries", a.machine.restores)
	}
}

func TestRestartAfterTheWholeLogIsCut(t *testing.T) {
	a := newCluster(t).found()
	write(t, []string{"x"}, a)
	must(t, a.cutLog(0))
	if last := a.log.lastIndex(); last != 0 {
		t.Fatalf("the log still ends at %d", last)
	}
	a.stop()
	write(t, []string{"y"}, a.start())
	wantEntries(t, []string{"x", "y"}, a)

	a.stop()
	a.machine.durable = listState{}
	wantLine(t, a.open(), "damaged", "the log was cut")
}

func TestNothingOnDiskIsPlain(t *testing.T) {
	c := newCluster(t)
	a := c.prepare("telltale-name", "").start()
	write(t, []string{"telltale-diagnosis"}, a)
	must(t, a.cutLog(defaultLogBytes))
	a.stop()
	files, err := os.ReadDir(a.cfg.Dir)
	must(t, err)
	if len(files) != 4 {
		t.Fatalf("files are %v", files)
	}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(a.cfg.Dir, file.Name()))
		must(t, err)
		info, err := file.Info()
		must(t, err)
		if bytes.Contains(content, []byte("telltale")) || bytes.Contains(content, a.self.Key) || info.Mode() != 0o600 {
			t.Errorf("%s is readable (mode %v)", file.Name(), info.Mode())
		}
	}
}

// flipBit damages every copy of an entry's sealed bytes, in place.
func flipBit(t *testing.T, m *member, index uint64) {
	var stored raft.Log
	must(t, m.log.disk.bolt.GetLog(index, &stored))
	path := filepath.Join(m.cfg.Dir, logFile)
	content, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	for at := bytes.Index(content, stored.Data); at >= 0; at = bytes.Index(content, stored.Data) {
		content[at] ^= 1
		_, err = file.WriteAt(content[at:at+1], int64(at))
		must(t, err)
	}
	must(t, file.Close())
}

func TestFlippedBitIsNeverServed(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	write(t, []string{"precious"}, a)
	index := a.machine.Applied()
	flipBit(t, a, index)
	a.log.mu.Lock()
	a.log.index.at(index).cached = nil
	a.log.mu.Unlock()

	b := c.prepare("b", c.invite(a)).start()
	wantLine(t, a.awaitFatal(), "damaged", "fails its check")
	a.stop()
	if last := b.log.lastIndex(); last >= index {
		t.Fatalf("the joiner was sent entries up to %d", last)
	}
	wantLine(t, a.open(), "damaged", "fails its check")
}

func TestLostFilesAreNoticed(t *testing.T) {
	c := newCluster(t)
	for _, file := range []string{logFile, memberFile} {
		a := c.found()
		a.stop()
		must(t, os.Remove(filepath.Join(a.cfg.Dir, file)))
		must(t, os.Remove(filepath.Join(a.cfg.Dir, spareFile)))
		wantLine(t, a.open(), "damaged", file)
	}
}

func TestLogCacheIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	var x logIndex
	data := make([]byte, 1<<20)
	add := func(from, to uint64) {
		for index := from; index <= to; index++ {
			x.add(&raft.Log{Index: index, Term: 1, Data: data})
		}
		cached := slices.DeleteFunc(slices.Clone(x.entries), func(e entryInfo) bool { return e.cached == nil })
		if len(cached) != logCacheBytes>>20-1 || x.at(to).cached == nil {
			t.Fatalf("%d entries are cached", len(cached))
		}
	}
	add(1, 40)
	x.remove(10, 40)
	add(10, 60)
	x.remove(1, 55)
	add(61, 90)

	x.add(&raft.Log{Index: 91, Term: 1, Data: make([]byte, logCacheBytes+1)})
	if x.at(90).cached != nil || x.at(91).cached == nil {
		t.Fatal("an entry larger than the cache is not its only one")
	}
	add(92, 120)
}

func TestCommitNoticeStaysWithinWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	p := progress{wake: newSignal()}
	p.begin()
	p.finish(&raft.AppendEntriesRequest{
		Term: 3, PrevLogEntry: 6, PrevLogTerm: 2, LeaderCommitIndex: 6, Entries: []*raft.Log{{Index: 7, Term: 3}},
	}, true)
	if _, due := p.nextNotice(6); due {
		t.Fatal("a notice with no news")
	}
	notice, due := p.nextNotice(9)
	if !due || notice.LeaderCommitIndex != 7 || notice.PrevLogEntry != 7 || notice.PrevLogTerm != 3 || notice.Entries != nil {
		t.Fatalf("notice %+v, due %v", notice, due)
	}
}

func TestConcurrentProposalsSurviveCutsAndTransfers(t *testing.T) {
	cluster := newCluster(t)
	cluster.logBytes = 8 << 10
	a, b, c := cluster.three()
	members := []*member{a, b, c}
	var mu sync.Mutex
	outcomes := map[string]error{}
	var writers sync.WaitGroup
	done := make(chan struct{})
	for _, m := range members {
		writers.Go(func() {
			for _, number := range numbered(2000, 200) {
				entry := m.cfg.Name + number
				err := m.Propose(patient(t), []byte(entry))
				mu.Lock()
				outcomes[entry] = err
				mu.Unlock()
				if err != nil {
					pause(t.Context(), retryPause, nil)
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for _, next := range []*member{b, c, a} {
		before := a.log.newestMarker().Index
		eventually(t, "the log is cut", func() bool { return a.log.newestMarker().Index > before })
		must(t, a.Transfer(patient(t), next.ID()))
	}
	close(done)
	writers.Wait()

	write(t, []string{"last"}, members...)
	must(t, a.Confirm(patient(t)))
	applied := a.machine.state().Entries
	wantEntries(t, applied, b, c)
	for entry, err := range outcomes {
		present := slices.Contains(applied, entry)
		if err == nil && !present || present && err != nil && !strings.HasPrefix(err.Error(), ErrUnknown.Error()) {
			t.Errorf("present is %v after outcome %v", present, err)
		}
	}
}
