package ttlstore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"folkmoot/ttlstore"
	"folkmoot/ttlstore/sparse"
)

const fillValueBytes = 16 << 10

// fillMiB stores so many MiB, in values that go into packs.
func fillMiB(s *ttlstore.Store, mib int) (records int) {
	for range mib / 4 {
		check(write(s, func(tx *ttlstore.Tx) {
			for range 4 << 20 / fillValueBytes {
				tx.Put(fmt.Sprint(records), []byte(strings.Repeat(fmt.Sprintf("%8d", records), fillValueBytes/8)), 0, 0)
				records++
			}
		}))
		check(s.Checkpoint())
	}
	return records
}

// thin deletes all but every tenth record.
func thin(s *ttlstore.Store, records int) {
	check(write(s, func(tx *ttlstore.Tx) {
		for i := range records {
			if i%10 != 0 {
				tx.Delete(fmt.Sprint(i))
			}
		}
	}))
}

func wantThinned(t *testing.T, v *ttlstore.View, records int) {
	t.Helper()
	for i := 0; i < records; i += 10 {
		r, _ := v.Get(fmt.Sprint(i))
		if value, err := v.ValueOnce(r); string(value) != strings.Repeat(fmt.Sprintf("%8d", i), fillValueBytes/8) {
			t.Fatalf("record %d has %d bytes: %v", i, len(value), err)
		}
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("it never came about that " + what)
		}
	}
}

func TestBulkAFileShrinksByItselfAfterAMassDeletion(t *testing.T) {
	path, opts := newPath(t), options("key")
	opts.Disk = func() (free, floor int64) { return 1 << 40, 0 }
	s := open(t, path, opts)
	records := fillMiB(s, 48)
	thin(s, records)
	if reusable := s.Reusable(); reusable < 40<<20 {
		t.Errorf("before any checkpoint, %d MiB count as reusable", reusable>>20)
	}
	check(s.Checkpoint())
	await(t, "the file is within twice the live data", func() bool { return must(os.Stat(path)).Size() < int64(2*records/10*fillValueBytes) })
	v := must(s.View(0))
	defer v.Close()
	wantThinned(t, v, records)
}

func TestBulkWhatIsDeletedDuringAShrinkIsGivenBackToo(t *testing.T) {
	path, opts := newPath(t), options("key")
	opts.Disk = func() (free, floor int64) { return 1 << 40, 0 }
	s := open(t, path, opts)
	records := fillMiB(s, 64)
	before, old := must(os.Stat(path)), must(s.View(0)) // the first shrink cannot end while it is open
	defer old.Close()
	deleteRange := func(from, to int) {
		check(write(s, func(tx *ttlstore.Tx) {
			for i := from; i < to; i++ {
				tx.Delete(fmt.Sprint(i))
			}
		}))
		check(s.Checkpoint())
	}
	deleteRange(0, records/2)
	await(t, "the file is replaced", func() bool { return !os.SameFile(before, must(os.Stat(path))) })
	deleteRange(records/2, records)
	old.Close()
	await(t, "the file is short", func() bool { return s.Checkpoint() == nil && must(os.Stat(path)).Size() < 4<<20 })
}

func TestBulkAnOldViewDoesNotLetTheCleanerFillTheDisk(t *testing.T) {
	path, opts := newPath(t), options("key")
	opts.Disk = noRoom
	s := open(t, path, opts)
	records := fillMiB(s, 24)
	before, old := sparse.Size(path), must(s.View(0))
	defer old.Close()
	check(write(s, func(tx *ttlstore.Tx) {
		for i := 1; i < records; i += 2 {
			tx.Delete(fmt.Sprint(i))
		}
	}))
	check(s.Checkpoint())
	if grown := sparse.Size(path) - before; grown > 4<<20 {
		t.Errorf("a deletion took %d MiB more of the disk", grown>>20)
	}
	old.Close()
	steps := s.Stats().CleanerSteps
	if check(s.Checkpoint()); s.Stats().CleanerSteps == steps {
		t.Error("the cleaner did not go on once the view was closed")
	}
}

func TestOneSlowViewAfterAnotherDoesNotStopAResealInPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options("key")
		opts.Disk = noRoom
		s := open(t, newPath(t), opts)
		check(put(s, "a", "kept"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		v, resealed := must(s.View(0)), make(chan error, 1)
		go func() { resealed <- s.Reseal(ctx) }()
		for len(resealed) == 0 {
			time.Sleep(time.Second)
			next := must(s.View(0))
			v.Close()
			v = next
		}
		v.Close()
		if err := <-resealed; err != nil {
			t.Error(err)
		}
	})
}

func TestBulkAShrinkThatMeetsDamageStopsTheStore(t *testing.T) {
	path, opts, failed := filledFile(t), options("key"), make(chan error, 1)
	spoil(path, "large/values", flipBit)
	opts.Disk, opts.Failed = func() (free, floor int64) { return 1 << 40, 0 }, func(err error) { failed <- err }
	opts.Warned = opts.Failed
	s := must(ttlstore.Open(path, opts))
	check(write(s, func(tx *ttlstore.Tx) { tx.Put("bulk", make([]byte, 33<<20), 0, 0) }))
	check(s.Checkpoint())
	check(write(s, func(tx *ttlstore.Tx) { tx.Delete("bulk") }))
	_ = s.Checkpoint() // the shrink may have begun already
	if told, closing := <-failed, s.Close(); !errors.Is(told, ttlstore.ErrDamaged) || !errors.Is(closing, ttlstore.ErrDamaged) {
		t.Errorf("it told of %v, and closing gave %v", told, closing)
	}
}

func TestBulkAFullDiskGetsItsSpaceBackOnceNoViewNeedsIt(t *testing.T) {
	path, opts := newPath(t), options("key")
	opts.Disk = noRoom
	s := open(t, path, opts)
	records := fillMiB(s, 24)
	before, old := must(os.Stat(path)), must(s.View(0))
	defer old.Close()
	thin(s, records)
	check(s.Checkpoint())

	briefly, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := s.Reseal(briefly); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with an old view open, a reseal gave %v", err)
	}
	wantThinned(t, old, records)
	old.Close()
	if runtime.GOOS == "linux" { // elsewhere there are no holes
		await(t, "the file takes little of the disk", func() bool { return sparse.Size(path) < 6<<20 })
	}
	v := must(s.View(0))
	defer v.Close()
	if wantThinned(t, v, records); !os.SameFile(before, must(os.Stat(path))) {
		t.Error("it made a copy, for which there was no room")
	}
}

func TestBulkAResealStaysWithinItsReserve(t *testing.T) {
	path, opts := newPath(t), options("key")
	var size, most atomic.Int64 // of the disk; and the most that was ever taken of it
	size.Store(1 << 40)
	opts.Disk = func() (free, floor int64) {
		taken := sparse.Size(path) + sparse.Size(path+".resealing")
		most.Store(max(most.Load(), taken))
		return size.Load() - taken, 64 << 20
	}
	s := open(t, path, opts)
	records := fillMiB(s, 32)
	taken := sparse.Size(path)

	size.Store(taken + 1<<20)
	if err := s.Reseal(t.Context()); err == nil || !strings.Contains(err.Error(), "MiB free") {
		t.Errorf("with 1 MiB free, it gave %v", err)
	}
	size.Store(taken + 32<<20)
	if check(s.Reseal(t.Context())); most.Load() > taken+12<<20 {
		t.Errorf("a store of %d MiB took %d at most", taken>>20, most.Load()>>20)
	}
	v := must(s.View(0))
	defer v.Close()
	wantThinned(t, v, records)
}

func TestACopyThatRunsOutOfRoomGoesOnInPlace(t *testing.T) {
	path, keys, opts := newPath(t), newTwoKeys(), options("")
	var filled atomic.Bool
	opts.Sealer, opts.Disk = keys, func() (free, floor int64) {
		if _, err := os.Stat(path + ".resealing"); err == nil || filled.Load() {
			filled.Store(true)
			return 1 << 30, 2 << 30
		}
		return 1 << 40, 0
	}
	s := must(ttlstore.Open(path, opts))
	check(put(s, "a", "kept"))
	check(s.Checkpoint())
	before := must(os.Stat(path))
	keys.rotated.Store(true)
	check(s.Reseal(t.Context()))
	check(s.Close())
	if _, err := os.Stat(path + ".resealing"); err == nil || !filled.Load() || !os.SameFile(before, must(os.Stat(path))) {
		t.Error("the copy was never begun, or was not given up")
	}
	if value, err := get(open(t, path, options("next")), "a"); value != "kept" {
		t.Errorf("under the new key alone: %q, %v", value, err)
	}
}
