package boltfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore/boltfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const records = 24

// fill leaves a branch, leaves, a value of several pages, a bucket inside its parent's page, and free pages with old versions.
func fill(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, PageSize: 1024})
	must(t, err)
	for i := range records {
		must(t, db.Update(func(tx *bolt.Tx) error {
			name, size := "large", 100+i/(records-1)*3000
			if i < 2 {
				name = "small"
			}
			b, err := tx.CreateBucketIfNotExists([]byte(name))
			return errors.Join(err, b.Put(fmt.Appendf(nil, "%02d", i), make([]byte, size)))
		}))
	}
	must(t, db.Close())
	return path
}

// count is what bbolt finds. It may panic, or never end, on a file that Check should have refused.
func count(t *testing.T, path string) (found int) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, PreLoadFreelist: true})
	must(t, err)
	defer db.Close()
	must(t, db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
			if b == nil { // its user misses the whole bucket
				found = records
				return nil
			}
			return b.ForEach(func(_, _ []byte) error { found++; return nil })
		})
	}))
	return found
}

func TestNoFlippedBitHidesARecord(t *testing.T) {
	t.Parallel()
	path := fill(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer f.Close()
	var refused, rolledBack int
	for page := 0; page < 20*1024; page += 1024 {
		for at := page + 8; at < page+48; at += 2 {
			_, err := f.WriteAt([]byte{whole[at] ^ 1<<(page/1024%2)}, int64(at))
			must(t, err)
			switch back, err := boltfile.Check(path); {
			case errors.Is(err, boltfile.ErrBroken):
				refused++
			case back:
				rolledBack++
			case err != nil || count(t, path) < records:
				t.Errorf("with a flip in byte %d, %d records are left, and the check says %v", at, count(t, path), err)
			}
			_, err = f.WriteAt(whole[at:at+1], int64(at))
			must(t, err)
		}
	}
	if back, err := boltfile.Check(path); back || err != nil || refused == 0 || rolledBack != 32 {
		t.Errorf("the whole file: %v, %v; %d flips were refused, and %d in a meta page noticed", back, err, refused, rolledBack)
	}
	for _, size := range []int64{4096, 1024, 1} {
		must(t, f.Truncate(size))
		if _, err := boltfile.Check(path); !errors.Is(err, boltfile.ErrBroken) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
}
