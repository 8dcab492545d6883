package replicate

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/raft-wal/segment"

	"github.com/hashicorp/raft"
)

// shadowedLog is a log, and what it must hold.
type shadowedLog struct {
	*logStore
	t    *testing.T
	want []*raft.Log
	next uint64
}

func newShadowedLog(t *testing.T, store LogStore) *shadowedLog {
	l, err := openLog(logOptions{t.TempDir(), newSealer(t), 16 << 10, store})
	must(t, err)
	s := &shadowedLog{logStore: l, t: t, next: 1}
	t.Cleanup(func() { _ = s.close() })
	return s
}

func (s *shadowedLog) append(sizes ...int) {
	var entries []*raft.Log
	for _, size := range sizes {
		entries = append(entries, &raft.Log{Index: s.next, Term: 1, Data: bytes.Repeat([]byte{byte(1 + rand.IntN(255))}, size)})
		s.next++
	}
	must(s.t, s.StoreLogs(entries))
	s.want = append(s.want, entries...)
}

func (s *shadowedLog) cutThrough(index uint64) {
	must(s.t, s.mark(marker{Index: index, Term: 1}, false))
	must(s.t, s.DeleteRange(0, index))
	s.want = slices.DeleteFunc(s.want, func(e *raft.Log) bool { return e.Index <= index })
}

func (s *shadowedLog) cutFrom(index uint64) {
	must(s.t, s.DeleteRange(index, s.next))
	s.want, s.next = slices.DeleteFunc(s.want, func(e *raft.Log) bool { return e.Index >= index }), index
}

// reopen names no store, since the directory knows its own.
func (s *shadowedLog) reopen(meanwhile func()) error {
	must(s.t, s.close())
	meanwhile()
	l, err := openLog(logOptions{s.dir, s.sealer, s.limitBytes, ""})
	if err == nil {
		s.logStore = l
	}
	return err
}

func (s *shadowedLog) check() {
	s.t.Helper()
	first, last, err := s.disk.bounds()
	if must(s.t, err); len(s.want) == 0 && last != 0 || len(s.want) > 0 && (first != s.want[0].Index || last != s.next-1) {
		s.t.Fatalf("the disk has %d to %d, want %d entries before %d", first, last, len(s.want), s.next)
	}
	for _, want := range s.want {
		if got, err := s.disk.read(want.Index); err != nil || !bytes.Equal(got.Data, want.Data) {
			s.t.Fatalf("entry %d is wrong: %v", want.Index, err)
		}
	}
}

func (s *shadowedLog) segmentPaths() (paths []string) {
	for _, listed := range s.disk.entries.(*wal).list.Segments {
		paths = append(paths, filepath.Join(s.dir, segment.FileName(listed.info())))
	}
	return paths
}

func TestEachLogStoreHoldsWhatItWasGiven(t *testing.T) {
	for _, store := range []LogStore{Bolt, WAL} {
		t.Run(string(store), func(t *testing.T) {
			t.Parallel()
			s, random := newShadowedLog(t, store), rand.New(rand.NewPCG(1, 2))
			for range 300 {
				switch step := random.IntN(10); {
				case step < 5 || len(s.want) == 0 && step < 8:
					s.append([]int{random.IntN(3000), 0, random.IntN(100)}[:1+random.IntN(3)]...)
				case step == 5:
					s.cutThrough(s.want[random.IntN(len(s.want))].Index)
				case step < 8:
					s.cutFrom(s.want[max(len(s.want)-1-random.IntN(4), 0)].Index)
				case step == 8:
					must(t, s.reopen(func() {}))
				default:
					must(t, s.reseal())
				}
				s.check()
				files, err := filepath.Glob(filepath.Join(s.dir, "*.wal"))
				if must(t, err); s.store != store || store == WAL && !slices.Equal(files, s.segmentPaths()) {
					t.Fatalf("the store is %s, with the files %v", s.store, files)
				}
			}
		})
	}
}

func overwrite(t *testing.T, path string, change func([]byte) []byte) {
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(content), 0o600))
}

func TestATornAppendIsDroppedAndNeverComesBack(t *testing.T) {
	t.Parallel()
	const sector = 512
	for lost := range 7 {
		s := newShadowedLog(t, WAL)
		s.append(400)
		witnessed, err := os.ReadFile(filepath.Join(s.dir, witnessFile))
		must(t, err)
		path := s.segmentPaths()[0]
		before, err := os.ReadFile(path)
		must(t, err)
		s.append(900, 900, 900)
		must(t, s.reopen(func() {
			overwrite(t, path, func(after []byte) []byte { copy(after[lost*sector:][:sector], before[lost*sector:]); return after })
			must(t, os.WriteFile(filepath.Join(s.dir, witnessFile), witnessed, 0o600))
		}))
		s.want, s.next = s.want[:1], 2
		s.check()
		s.append(900)
		must(t, s.reopen(func() {}))
		s.check()
	}
}

func TestThePaddedEndOfAnEntryIsNotTakenForACommit(t *testing.T) {
	t.Parallel()
	frame := func(kind uint8, number byte) []byte { return []byte{kind, 0, 0, 0, number, 0, 0, 0} }
	entry := func(index byte) []byte { return append(frame(segment.FrameEntry, 9), 0, 0, 0, 0, 0, 0, 0, index) }
	lastByte := frame(segment.FrameCommit, 0) // of an entry, which by chance is the kind of a commit
	content := slices.Concat(entry(1), lastByte, frame(segment.FrameCommit, 77), entry(2), lastByte, entry(3), lastByte)
	if got := lastSynced(content); got != 1 {
		t.Errorf("entry %d counts as synced, and only 1 was", got)
	}
}

func TestADamagedSegmentIsNoticedAndKept(t *testing.T) {
	t.Parallel()
	harms := map[string]func(path string){
		"removed":   func(path string) { must(t, os.Remove(path)) },
		"cut short": func(path string) { must(t, os.Truncate(path, 1000)) },
	}
	for what, at := range map[string]int{"magic": 0, "id": 16, "frame type": 32, "frame length": 37, "index": 47, "term": 55, "data": 200} {
		harms["flipped "+what] = func(path string) { overwrite(t, path, func(b []byte) []byte { b[at] ^= 2; return b }) }
	}
	for what, harm := range harms {
		for which := range 2 {
			s := newShadowedLog(t, WAL)
			s.append(5000)
			s.append(5000)
			paths := s.segmentPaths()
			if err := s.reopen(func() { harm(paths[which]) }); !errors.Is(err, ErrDamaged) {
				t.Errorf("with segment %d %s, the start gave %v", which, what, err)
			}
			_, err := os.Stat(paths[1-which])
			must(t, err)
		}
	}
}

func TestDamageAmongTheLastAppendsIsNoticedWithNoWitness(t *testing.T) {
	t.Parallel()
	s := newShadowedLog(t, WAL)
	for range 4 {
		s.append(700)
	}
	path := s.segmentPaths()[0]
	err := s.reopen(func() {
		overwrite(t, path, func(b []byte) []byte { clear(b[512:1024]); return b })
		must(t, os.Remove(filepath.Join(s.dir, witnessFile)))
	})
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("the start gave %v", err)
	}
}

func TestBulkEntriesTooLargeForASegment(t *testing.T) {
	s := newShadowedLog(t, WAL)
	s.append(10, segment.MaxEntrySize+1, 10)
	must(t, s.reopen(func() {}))
	s.check()
	s.cutThrough(2)
	if last, err := s.disk.bolt.LastIndex(); last != 0 || err != nil {
		t.Errorf("after the cut, %s still has entry %d: %v", logFile, last, err)
	}
	s.check()
}

func TestADirectoryKeepsItsLogStore(t *testing.T) {
	a, b, c := newCluster(t).three()
	for m, other := range map[*member]LogStore{b: Bolt, c: WAL} {
		kept := m.log.store
		m.stop()
		m.cfg.LogStore = other
		wantLine(t, m.open(), fmt.Sprint("was made with --log-store ", kept))
		m.cfg.LogStore = ""
		write(t, []string{"x"}, a, m.start())
	}

	b.stop()
	must(t, os.Remove(filepath.Join(b.cfg.Dir, logFile)))
	wantIs(t, b.open(), ErrDamaged)
	repairUntil(t, b.cfg, nil, func() error { b.machine.durable = listState{}; return nil })
	if wantEntries(t, []string{"x", "x"}, b.start()); b.log.store != WAL {
		t.Errorf("after a repair its store is %s", b.log.store)
	}
}
