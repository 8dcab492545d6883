package ttlstore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"folkmoot/ttlstore"
)

// twoKeys seals under the old key until it is rotated, and opens under both.
type twoKeys struct {
	old, next gcm
	rotated   atomic.Bool
	onSeal    func()
}

func newTwoKeys() *twoKeys {
	return &twoKeys{old: newSealer("old"), next: newSealer("next"), onSeal: func() {}}
}

func (k *twoKeys) Seal(dst, plain, associated []byte) []byte {
	if k.rotated.Load() {
		k.onSeal()
		return k.next.Seal(dst, plain, associated)
	}
	return k.old.Seal(dst, plain, associated)
}

func (k *twoKeys) Open(dst, sealed, associated []byte) ([]byte, error) {
	if plain, err := k.next.Open(dst, sealed, associated); err == nil {
		return plain, nil
	}
	return k.old.Open(dst, sealed, associated)
}

// noRoom is a disk that is at its floor.
func noRoom() (free, floor int64) { return 1 << 30, 1 << 30 }

func TestBulkResealKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	t.Run("into a new file", func(t *testing.T) { resealWhileWriting(t, nil) })
	t.Run("in place", func(t *testing.T) { resealWhileWriting(t, noRoom) })
}

func resealWhileWriting(t *testing.T, disk func() (free, floor int64)) {
	const records = 300 // of 64 and 16 KiB, so that both packs and large values take several steps
	path, keys, opts := newPath(t), newTwoKeys(), options("")
	opts.Sealer, opts.Disk = keys, disk
	s := must(ttlstore.Open(path, opts))
	check(write(s, func(tx *ttlstore.Tx) {
		for i := range records {
			tx.Put(fmt.Sprint(i), []byte(strings.Repeat(fmt.Sprintf("%4d", i), 4<<10)), 0, 0)
			if i%3 == 0 {
				tx.Put(fmt.Sprint(i), []byte(strings.Repeat(fmt.Sprintf("%4d", i), 16<<10)), 0, 0)
				tx.Put(fmt.Sprint("kept", i), make([]byte, 16<<10), 0, 0)
			}
			tx.PutBlock(uint64(i), fmt.Append(nil, i))
		}
	}))
	check(s.Checkpoint())

	keys.rotated.Store(true)
	resealed := make(chan error, 1)
	go func() { resealed <- s.Reseal(t.Context()) }()
	for i := 0; len(resealed) == 0; i++ {
		at := func(n int) int { return (i*37 + n*50) % records } // both behind the copy and ahead of it
		check(write(s, func(tx *ttlstore.Tx) {
			tx.Delete(fmt.Sprint(at(0)))
			tx.Amend(fmt.Sprint(at(1)), uint64(i), 0)
			tx.Put(fmt.Sprint(at(2)), fmt.Append(nil, i), 0, 0)
			tx.DeleteBlock(uint64(at(0)))
			tx.PutBlock(uint64(at(1)), fmt.Append(nil, "changed", i))
			tx.PutBlock(uint64(records+i), []byte("added"))
		}))
		check(s.Checkpoint())
	}
	check(<-resealed)
	want, _ := snapshotOf(s)
	check(s.Close())

	// Opening checks the index against its summary, and a snapshot opens every value and block.
	if got, _ := snapshotOf(open(t, path, options("next"))); string(got) != string(want) {
		t.Error("under the new key alone, the store holds something else")
	}
}

func TestAnOldViewHoldsUpOnlyTheReseal(t *testing.T) {
	path := newPath(t)
	s := open(t, path, options("key"))
	check(write(s, writeGeneration))
	check(s.Checkpoint())
	old := must(s.View(0))
	before := must(os.Stat(path))

	resealed := make(chan error, 1)
	go func() { resealed <- s.Reseal(t.Context()) }()
	for os.SameFile(before, must(os.Stat(path))) {
		check(write(s, writeGeneration))
	}
	for range 3 {
		check(write(s, writeGeneration))
		check(s.Checkpoint())
		v := must(s.View(0))
		check(oneGeneration(v))
		v.Close()
	}
	check(oneGeneration(old))
	if len(resealed) > 0 {
		t.Error("it returned while a view still needed the old keys")
	}
	old.Close()
	check(<-resealed)
}

func TestAResealThatIsGivenUpLeavesNothing(t *testing.T) {
	path, keys, opts := newPath(t), newTwoKeys(), options("")
	opts.Sealer = keys
	s := open(t, path, opts)
	check(put(s, "a", "kept"))
	check(s.Checkpoint())

	ctx, cancel := context.WithCancel(t.Context())
	keys.onSeal = cancel
	keys.rotated.Store(true)
	if err := s.Reseal(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, err := os.Stat(path + ".resealing"); err == nil {
		t.Error("the draft is still there")
	}
	check(s.Reseal(t.Context()))
	if value, err := get(s, "a"); value != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
}
