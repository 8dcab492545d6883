package ttlstore_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore"
)

// fill makes two packs, each with a patch and a large value.
func fill(s *ttlstore.Store) {
	for _, patient := range []string{"patient/ada", "patient/bob"} {
		check(write(s, func(tx *ttlstore.Tx) {
			tx.Put(patient, []byte("diagnosis "+patient), 0, 99)
			tx.Put(patient+"/scan", bytes.Repeat([]byte(patient), 4<<10), 0, 0)
			tx.Put(patient+"/notes", bytes.Repeat([]byte(patient), 1<<10), 0, 0)
			tx.Put(patient+"/visit", []byte("cancelled"), 0, 0)
			tx.PutBlock(1, []byte("journal entry"))
		}))
		check(s.Checkpoint())
		check(write(s, func(tx *ttlstore.Tx) { tx.Delete(patient + "/visit") }))
	}
}

func filledFile(t *testing.T) string {
	path := newPath(t)
	s := must(ttlstore.Open(path, options("key")))
	fill(s)
	check(s.Close())
	return path
}

// readAll opens the store and reads everything in it.
func readAll(path string) error {
	s, err := ttlstore.Open(path, options("key"))
	if err != nil {
		return err
	}
	defer s.Close()
	snapshot := must(s.Snapshot())
	defer snapshot.Close()
	_, err = io.ReadAll(snapshot)
	return err
}

func edit(path, bucket string, change func(*bolt.Bucket) error) {
	db := must(bolt.Open(path, 0o600, nil))
	check(db.Update(func(tx *bolt.Tx) error { return change(tx.Bucket([]byte(bucket))) }))
	check(db.Close())
}

// stored is one value in the file.
type stored struct {
	bucket *bolt.Bucket
	key    []byte
}

func (s stored) get() []byte { return slices.Clone(s.bucket.Get(s.key)) }

type damage func(first, last stored) error

// spoil damages a place, which is a bucket, or else a bucket and the key in each bucket inside it.
func spoil(path, place string, harm damage) {
	bucket, inner, nested := strings.Cut(place, "/")
	edit(path, bucket, func(b *bolt.Bucket) error {
		first, _ := b.Cursor().First()
		last, _ := b.Cursor().Last()
		if nested {
			return harm(stored{b.Bucket(first), []byte(inner)}, stored{b.Bucket(last), []byte(inner)})
		}
		return harm(stored{b, first}, stored{b, last})
	})
}

func flipBit(first, _ stored) error {
	value := first.get()
	value[9] ^= 1
	return first.bucket.Put(first.key, value)
}

func swapTwo(first, last stored) error {
	value1, value2 := first.get(), last.get()
	return errors.Join(first.bucket.Put(first.key, value2), last.bucket.Put(last.key, value1))
}

func dropFirst(first, _ stored) error {
	if first.bucket.Bucket(first.key) != nil {
		return first.bucket.DeleteBucket(first.key)
	}
	return first.bucket.Delete(first.key)
}

func TestDamageIsRefused(t *testing.T) {
	if err := readAll(filledFile(t)); err != nil {
		t.Fatalf("with no damage: %v", err)
	}
	all := map[string]damage{"flipped bit": flipBit, "swapped": swapTwo, "missing": dropFirst}
	for place, damages := range map[string]map[string]damage{
		"packs/entries": all, "packs/table": all, "packs/values": all, "large/values": all, "patches": all, "meta": all,
		"packs":  {"missing": dropFirst},
		"large":  {"missing": dropFirst},
		"blocks": {"flipped bit": flipBit, "missing": dropFirst},
	} {
		for name, harm := range damages {
			t.Run(place+" "+name, func(t *testing.T) {
				path := filledFile(t)
				spoil(path, place, harm)
				if err := readAll(path); !errors.Is(err, ttlstore.ErrDamaged) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}

func TestADamagedValueSparesTheOthers(t *testing.T) {
	path := filledFile(t)
	spoil(path, "packs/values", flipBit)
	s := open(t, path, options("key"))
	for round := range 3 { // the second time it must not come from the cache, and the third time its pack has been cleaned
		if round == 2 {
			check(write(s, func(tx *ttlstore.Tx) { tx.Delete("patient/ada/notes") }))
			if err := s.Checkpoint(); err != nil || s.Stats().CleanerSteps == 0 {
				t.Fatalf("the cleaner took no step: %v", err)
			}
		}
		if value, err := get(s, "patient/ada"); !errors.Is(err, ttlstore.ErrDamaged) || value != "" {
			t.Errorf("the damaged value is %q, %v", value, err)
		}
	}
	if value, err := get(s, "patient/bob"); value != "diagnosis patient/bob" {
		t.Errorf("the other value is %q, %v", value, err)
	}
}

func TestAPatchThatIsLostAfterTheStartBringsNoRecordBack(t *testing.T) {
	s := must(ttlstore.Open(filledFile(t), options("key")))
	defer s.Close()
	check(ttlstore.LosePatches(s))
	if err := s.Reseal(t.Context()); !errors.Is(err, ttlstore.ErrDamaged) {
		t.Errorf("a reseal: %v", err)
	}
	check(write(s, func(tx *ttlstore.Tx) { tx.Delete("patient/ada/notes") }))
	if err := s.Checkpoint(); !errors.Is(err, ttlstore.ErrDamaged) {
		t.Errorf("the cleaner: %v", err)
	}
}

// A reseal that took a damaged key for the end of its bucket would lose the sound values behind it.
func TestAResealDoesNotStopAtADamagedKey(t *testing.T) {
	const first, last = 0x0123456789ab01, 0x0123456789ab03 // they appear nowhere else in the file
	for name, harm := range map[string][2]uint64{"the first is raised": {first, first | 1<<60}, "the last is lowered": {last, first}} {
		for _, disk := range []func() (free, floor int64){nil, noRoom} {
			path, opts := newPath(t), options("key")
			opts.Disk = disk
			s := must(ttlstore.Open(path, opts))
			check(write(s, func(tx *ttlstore.Tx) {
				for number := uint64(first); number <= last; number++ {
					tx.PutBlock(number, []byte("journal entry"))
				}
			}))
			check(s.Checkpoint())
			f := must(os.OpenFile(path, os.O_WRONLY, 0))
			at := bytes.Index(must(os.ReadFile(path)), binary.BigEndian.AppendUint64(nil, harm[0]))
			must(f.WriteAt(binary.BigEndian.AppendUint64(nil, harm[1]), int64(at)))
			check(f.Close())
			if err := s.Reseal(t.Context()); !errors.Is(err, ttlstore.ErrDamaged) {
				t.Errorf("%s: %v", name, err)
			}
			check(s.Close())
		}
	}
}

func TestAFileWithBrokenPagesIsRefused(t *testing.T) {
	headBytes := 2 * os.Getpagesize() // bbolt's own checksums cover these
	for name, harm := range map[string]func([]byte) []byte{
		"cut short":   func(file []byte) []byte { return file[:headBytes] },
		"zeroed":      func(file []byte) []byte { clear(file[headBytes:]); return file },
		"not a store": func(file []byte) []byte { return bytes.Repeat([]byte("text"), len(file)/4) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filledFile(t)
			check(os.WriteFile(path, harm(must(os.ReadFile(path))), 0o600))
			if err := readAll(path); !errors.Is(err, ttlstore.ErrDamaged) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnotherKeyIsRefusedAndHarmsNothing(t *testing.T) {
	path := filledFile(t)
	if _, err := ttlstore.Open(path, options("another")); !errors.Is(err, ttlstore.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	if err := readAll(path); err != nil {
		t.Errorf("then, with the right key: %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filledFile(t)
	edit(path, "meta", func(b *bolt.Bucket) error { return b.Put([]byte("format"), []byte("3")) })
	s := open(t, newPath(t), options("key"))
	stream, _ := snapshotOf(s)
	stream[1]++ // after the length of the first frame's head

	for what, err := range map[string]error{"file": readAll(path), "snapshot": restore(s, stream)} {
		if err == nil || errors.Is(err, ttlstore.ErrDamaged) || !strings.Contains(err.Error(), "format 3") {
			t.Errorf("a newer %s: %v", what, err)
		}
	}
}

func TestABrokenSnapshotChangesNothing(t *testing.T) {
	stream, _ := snapshotOf(openFilled(t))
	path := newPath(t)
	s := open(t, path, options("another"))
	check(put(s, "mine", "kept"))

	for i := range stream {
		if err := restore(s, stream[:i]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut to %d of %d bytes: %v", i, len(stream), err)
		}
		flipped := slices.Clone(stream)
		flipped[i] ^= 1 << (i % 8)
		if restore(s, flipped) == nil {
			t.Fatalf("accepted with a flipped bit in byte %d of %d", i, len(stream))
		}
	}
	if value, err := get(s, "mine"); value != "kept" {
		t.Errorf("the store now has %q, %v", value, err)
	}
	if _, err := os.Stat(path + ".incoming"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a partial file is left: %v", err)
	}
	if err := restore(s, stream); err != nil {
		t.Errorf("the whole snapshot: %v", err)
	}
}

func TestAChangeFromALaterVersionIsNotDamage(t *testing.T) {
	s := must(ttlstore.Open(filledFile(t), options("key")))
	defer s.Close()
	if err := s.Apply(ttlstore.Stamp{Index: 5, Seq: 5}, []byte{99, 0, 0, 0, 0}); err == nil || errors.Is(err, ttlstore.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenChangesStopTheStoreAndNeverReachTheFile(t *testing.T) {
	path := filledFile(t)
	s := must(ttlstore.Open(path, options("key")))
	tx := must(s.Begin(0))
	tx.Delete("patient/ada")
	tx.Put("patient/cy", []byte("cut short"), 0, 0)
	tx.Close()

	cut := s.Apply(ttlstore.Stamp{Index: 5, Seq: 5}, tx.Changes()[:len(tx.Changes())-1])
	for what, err := range map[string]error{"Apply": cut, "the next Apply": put(s, "a", "b"), "Close": s.Close()} {
		if !errors.Is(err, ttlstore.ErrDamaged) {
			t.Errorf("%s: %v", what, err)
		}
	}
	if value, err := get(open(t, path, options("key")), "patient/ada"); value != "diagnosis patient/ada" {
		t.Errorf("half of the changes were kept: %q, %v", value, err)
	}
}

func TestTheFileShowsNoNameOrValue(t *testing.T) {
	written, restored := filledFile(t), newPath(t)
	stream, _ := snapshotOf(open(t, written, options("key")))
	check(restore(open(t, restored, options("another")), stream))
	for _, text := range []string{"patient/", "diagnosis", "journal entry"} {
		if !bytes.Contains(stream, []byte(text)) {
			t.Fatalf("%q was never stored", text)
		}
		for _, path := range []string{written, restored} {
			if bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
				t.Errorf("%q is in %s", text, path)
			}
		}
	}
}

func TestVerifyFindsWhatNoReadHasMet(t *testing.T) {
	for _, bucket := range []string{"", "packs/values", "packs/table", "large/values", "blocks"} {
		path := filledFile(t)
		if bucket != "" {
			spoil(path, bucket, flipBit)
		}
		if err := open(t, path, options("key")).Verify(t.Context(), func() {}); errors.Is(err, ttlstore.ErrDamaged) != (bucket != "") {
			t.Errorf("with a flipped bit in %q: %v", bucket, err)
		}
	}
}

func TestACheckpointThatBboltTakesBackStopsTheStore(t *testing.T) {
	path, opts, failed := newPath(t), options("key"), make(chan error, 1)
	opts.Failed = func(err error) { failed <- err }
	s := must(ttlstore.Open(path, opts))
	defer s.Close()
	fill(s)
	check(s.Checkpoint())

	const txAt = 64 // in a meta page
	content, newest := must(os.ReadFile(path)), txAt
	if other := os.Getpagesize() + txAt; content[other] > content[newest] {
		newest = other
	}
	f := must(os.OpenFile(path, os.O_WRONLY, 0))
	must(f.WriteAt([]byte{^content[newest+8]}, int64(newest+8)))
	check(f.Close())
	if _, err := s.View(0); !errors.Is(err, ttlstore.ErrDamaged) || !errors.Is(<-failed, ttlstore.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatIsCutWhileOpenStopsTheStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be cut")
	}
	meetings := map[string]func(*ttlstore.Store) error{
		"a view": func(s *ttlstore.Store) error {
			v, err := s.View(0)
			if err == nil { // the meta pages are left
				v.Close()
				err = s.Checkpoint()
			}
			return err
		},
		"a checkpoint": (*ttlstore.Store).Checkpoint,
	}
	for name, meet := range meetings {
		for pages := range 3 {
			path := newPath(t)
			s := must(ttlstore.Open(path, options("key")))
			fill(s)
			check(s.Checkpoint())
			check(put(s, "late", "value"))
			earlier := must(s.View(0))
			check(os.Truncate(path, int64(pages*os.Getpagesize())))

			err := meet(s)
			earlier.Close()
			if closing := s.Close(); !errors.Is(err, ttlstore.ErrDamaged) || !errors.Is(closing, ttlstore.ErrDamaged) {
				t.Errorf("with %d pages left, %s gave %v, and closing %v", pages, name, err, closing)
			}
			if strings.Contains(fmt.Sprint(err), "runtime error") {
				t.Errorf("with %d pages left, %s does not name the cause: %v", pages, name, err)
			}
			if pages > 0 && !errors.Is(readAll(path), ttlstore.ErrDamaged) {
				t.Errorf("with %d pages left, the next start gave %v", pages, readAll(path))
			}
		}
	}
}
