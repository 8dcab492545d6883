package node_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/format1"
	"folkmoot/ttlstore"
)

// oldStore returns a store's file of format 1, alone in a directory, after change has edited it.
func oldStore(t *testing.T, change func(*bolt.Tx, ttlstore.Sealer) error) (path string, sealer ttlstore.Sealer) {
	dir, err := datadir.Open(unpackFixture(t, "full1/bolt").configs[0].DataDir, "")
	succeed(t, err)
	path = filepath.Join(t.TempDir(), datadir.StoreFile)
	succeed(t, errors.Join(os.Rename(dir.Path(datadir.StoreFile), path), dir.Close()))
	db, err := bolt.Open(path, 0o600, nil)
	succeed(t, err)
	succeed(t, errors.Join(db.Update(func(tx *bolt.Tx) error { return change(tx, dir.Keyring) }), db.Close()))
	return path, dir.Keyring
}

// convertedChecksum converts a file, and reads all of it back.
func convertedChecksum(t *testing.T, path string, sealer ttlstore.Sealer) uint64 {
	t.Helper()
	succeed(t, format1.ConvertFile(path, sealer))
	store, err := ttlstore.Open(path, ttlstore.Options{Sealer: sealer})
	succeed(t, err)
	succeed(t, errors.Join(store.Verify(t.Context(), func() {}), store.Close()))
	if files := filesOf(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("it has left %q", slices.Collect(maps.Keys(files)))
	}
	return store.Checksum()
}

// watchedSealer calls onSeal before each seal, which is in the middle of a transaction.
type watchedSealer struct {
	ttlstore.Sealer
	onSeal func()
}

func (s watchedSealer) Seal(dst, plain, associated []byte) []byte {
	s.onSeal()
	return s.Sealer.Seal(dst, plain, associated)
}

func TestAConversionCanBeKilledAtAnyStep(t *testing.T) {
	t.Parallel()
	path, sealer := oldStore(t, func(*bolt.Tx, ttlstore.Sealer) error { return nil })
	var seals int
	var kills []map[string][]byte
	want := convertedChecksum(t, path, watchedSealer{sealer, func() {
		if seals++; seals <= 3 || seals == 100 {
			kills = append(kills, filesOf(filepath.Dir(path)))
		}
	}})
	beforeRename := maps.Clone(kills[0])
	beforeRename[datadir.StoreFile+".converting"] = filesOf(filepath.Dir(path))[datadir.StoreFile]

	for i, files := range append(kills, beforeRename) {
		dir := t.TempDir()
		for name, content := range files {
			succeed(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
		if len(files) < 2 || convertedChecksum(t, filepath.Join(dir, datadir.StoreFile), sealer) != want {
			t.Errorf("kill %d left %d files, and then other records", i, len(files))
		}
	}
}

// The list is made here, since a file in which a checkpoint had made one would be large.
func TestAConversionLeavesOutTheListedDead(t *testing.T) {
	t.Parallel()
	path, sealer := oldStore(t, func(tx *bolt.Tx, sealer ttlstore.Sealer) error {
		records, gaps := tx.Bucket([]byte("records")), []byte{0x80, 0x80, 0x80, 0x08, 2}
		return errors.Join(records.Put([]byte{4: 1, 7: 0}, []byte("dead")), records.Put([]byte{4: 1, 7: 2}, []byte("dead")),
			tx.Bucket([]byte("meta")).Put([]byte{7: 1}, sealer.Seal(nil, gaps, []byte{'m', 8: 1})))
	})
	convertedChecksum(t, path, sealer)
}

func TestAConversionRefusesDamageAndChangesNothing(t *testing.T) {
	t.Parallel()
	for _, bucket := range []string{"records", "values", "blocks"} {
		for harm, apply := range map[string]func(b *bolt.Bucket, key, value []byte) error{
			"a loss":        func(b *bolt.Bucket, key, _ []byte) error { return b.Delete(key) },
			"a flipped bit": func(b *bolt.Bucket, key, value []byte) error { return b.Put(key, flipAt(30)(slices.Clone(value))) },
		} {
			path, sealer := oldStore(t, func(tx *bolt.Tx, _ ttlstore.Sealer) error {
				b := tx.Bucket([]byte(bucket))
				key, value := b.Cursor().Last()
				return apply(b, key, value)
			})
			before := filesOf(filepath.Dir(path))
			err := format1.ConvertFile(path, sealer)
			if !errors.Is(err, ttlstore.ErrDamaged) || !maps.EqualFunc(before, filesOf(filepath.Dir(path)), bytes.Equal) {
				t.Errorf("with %s in %s, the files have changed, or the error is %v", harm, bucket, err)
			}
		}
	}
}
