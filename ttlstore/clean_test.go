package ttlstore_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore"
)

// openCopy opens a copy of the file, as after a crash, and reads all of it back.
func openCopy(t *testing.T, path string) (checksum uint64) {
	t.Helper()
	copied := newPath(t)
	copyFile(path, copied)
	s := must(ttlstore.Open(copied, options("key")))
	if err := s.Verify(t.Context(), func() {}); err != nil {
		t.Fatal(err)
	}
	check(s.Close())
	check(os.Remove(copied))
	return s.Checksum()
}

// weigh returns the size of the file, and how much of it is pages in use.
func weigh(t *testing.T, path string) (file, inUse int) {
	copied := newPath(t)
	copyFile(path, copied)
	db := must(bolt.Open(copied, 0o600, nil))
	check(db.View(func(tx *bolt.Tx) error { inUse = int(tx.Size()) - db.Stats().FreePageN*db.Info().PageSize; return nil }))
	check(db.Close())
	file = int(must(os.Stat(copied)).Size())
	check(os.Remove(copied))
	return file, inUse
}

func TestBulkTheFileStaysWithinTwiceTheLiveData(t *testing.T) {
	const keys, perCheckpoint = 20_000, 2_000
	value := bytes.Repeat([]byte("v"), 1000)
	random := rand.New(rand.NewPCG(1, 2))
	skew := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.01, 10, keys-1)
	for name, pick := range map[string]func() int{
		"uniform": func() int { return random.IntN(keys) },
		"skewed":  func() int { return int(skew.Uint64()) * 7919 % keys },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := newPath(t)
			s := open(t, path, options("key"))
			change := func(times int, each func(*ttlstore.Tx, int)) {
				for done := 0; done < times; done += perCheckpoint {
					check(write(s, func(tx *ttlstore.Tx) {
						for i := range perCheckpoint {
							each(tx, done+i)
						}
					}))
					check(s.Checkpoint())
				}
			}
			fill := func(tx *ttlstore.Tx, i int) { tx.Put(fmt.Sprint(i), value, 0, 0) }
			change(keys, fill)
			_, live := weigh(t, path)

			change(5*keys/2, func(tx *ttlstore.Tx, _ int) {
				fill(tx, pick())
				tx.Amend(fmt.Sprint(pick()), 1, 0)
			})
			if file, _ := weigh(t, path); file > 2*live || openCopy(t, path) != s.Checksum() {
				t.Errorf("after overwrites the file has %d bytes for %d that are live, or other records", file, live)
			}

			change(keys, func(tx *ttlstore.Tx, i int) {
				if i%10 != 0 {
					tx.Delete(fmt.Sprint(i))
				}
			})
			if _, inUse := weigh(t, path); inUse > 2*live/10 {
				t.Errorf("after nine in ten were deleted, %d bytes are in use for %d that are live", inUse, live/10)
			}
			change(keys, fill)
			if file, _ := weigh(t, path); file > 2*live {
				t.Errorf("filled again, the file has %d bytes for %d that are live", file, live)
			}
		})
	}
}

func TestTheSmallPacksOfAQuietStoreAreMerged(t *testing.T) {
	const checkpoints = 40
	path := newPath(t)
	s := must(ttlstore.Open(path, options("key")))
	for i := range checkpoints {
		check(put(s, fmt.Sprint(i), "a line"))
		check(s.Checkpoint())
	}
	check(s.Close())
	edit(path, "packs", func(b *bolt.Bucket) error {
		if packs := b.Stats().BucketN - 1; packs > 2 {
			t.Errorf("%d checkpoints have left %d packs", checkpoints, packs)
		}
		return nil
	})
}

// watchedDisk calls onSeal before each seal, which is always in the middle of a transaction.
type watchedDisk struct {
	gcm
	onSeal func()
}

func (d *watchedDisk) Seal(dst, plain, associated []byte) []byte {
	d.onSeal()
	return d.gcm.Seal(dst, plain, associated)
}

func TestBulkACrashInAnyStepOfTheCleanerLosesNothing(t *testing.T) {
	const keys = 1200
	path, opts, disk := newPath(t), options(""), &watchedDisk{gcm: newSealer("key"), onSeal: func() {}}
	opts.Sealer = disk
	s := open(t, path, opts)
	check(write(s, func(tx *ttlstore.Tx) {
		for i := range keys {
			tx.Put(fmt.Sprint(i), bytes.Repeat(fmt.Appendf(nil, "%4d", i), 3<<10), 0, 0)
		}
	}))
	check(s.Checkpoint())
	before := s.Checksum()
	check(write(s, func(tx *ttlstore.Tx) {
		for i := 0; i < keys; i += 2 {
			tx.Delete(fmt.Sprint(i))
			tx.Amend(fmt.Sprint(i+1), uint64(i), 0)
		}
	}))

	// A commit writes its pages and then a meta page. So a crash just before its end
	// leaves the new pages under the meta pages that the file had while it was being prepared.
	metaBytes, torn := 2*os.Getpagesize(), newPath(t)
	metas := must(os.ReadFile(path))[:metaBytes]
	file := must(os.Open(path))
	defer file.Close()
	want := before
	afterCommit := func() {
		now := make([]byte, metaBytes)
		if must(file.ReadAt(now, 0)); bytes.Equal(now, metas) {
			return
		}
		check(os.WriteFile(torn, append(metas, must(os.ReadFile(path))[metaBytes:]...), 0o600))
		if openCopy(t, torn) != want || openCopy(t, path) != s.Checksum() {
			t.Errorf("a crash around step %d leaves other records", s.Stats().CleanerSteps)
		}
		metas, want = now, s.Checksum()
	}
	disk.onSeal = afterCommit
	check(s.Checkpoint())
	disk.onSeal = func() {}
	if afterCommit(); s.Stats().CleanerSteps < 2 {
		t.Errorf("the cleaner took only %d steps", s.Stats().CleanerSteps)
	}
}
