package ttlstore_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"folkmoot/ttlstore"
)

func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later.
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.checks", "30"))
	check(flag.Set("rapid.steps", "60"))
	check(flag.Set("rapid.nofailfile", "true"))
	goleak.VerifyTestMain(m)
}

const lastName = "\xff\xff"

// check and must are for steps that only set a scene.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type gcm struct{ aead cipher.AEAD }

func newSealer(key string) gcm {
	sum := sha256.Sum256([]byte(key))
	return gcm{must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(sum[:]))))}
}

func (g gcm) Seal(dst, plain, associated []byte) []byte {
	return g.aead.Seal(dst, nil, plain, associated)
}

func (g gcm) Open(dst, sealed, associated []byte) ([]byte, error) {
	return g.aead.Open(dst, nil, sealed, associated)
}

// options leave checkpoints to the test.
func options(key string) ttlstore.Options {
	return ttlstore.Options{Sealer: newSealer(key), CacheBytes: 64 << 10, CheckpointEvery: time.Hour, Family: family}
}

func family(name string) string { return name[:min(len(name), 1)] }

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "store") }

// open returns a store that is closed when the test ends.
func open(t *testing.T, path string, opts ttlstore.Options) *ttlstore.Store {
	s := must(ttlstore.Open(path, opts))
	t.Cleanup(func() { check(s.Close()) })
	return s
}

func write(s *ttlstore.Store, change func(*ttlstore.Tx)) error {
	tx := must(s.Begin(0))
	change(tx)
	at := tx.Stamp()
	tx.Close()
	at.Index++
	at.Seq++
	return s.Apply(at, tx.Changes())
}

func put(s *ttlstore.Store, name, value string) error {
	return write(s, func(tx *ttlstore.Tx) { tx.Put(name, []byte(value), 0, 0) })
}

// get returns "absent" for a name that has no record.
func get(s *ttlstore.Store, name string) (string, error) {
	v := must(s.View(0))
	defer v.Close()
	r, ok := v.Get(name)
	if !ok {
		return "absent", nil
	}
	value, err := v.Value(r)
	return string(value), err
}

func snapshotOf(s *ttlstore.Store) (stream []byte, size int64) {
	snapshot := must(s.Snapshot())
	defer snapshot.Close()
	size = must(snapshot.Size())
	return must(io.ReadAll(snapshot)), size
}

func restore(s *ttlstore.Store, stream []byte) error { return s.Restore(bytes.NewReader(stream)) }

func copyFile(from, to string) { check(os.WriteFile(to, must(os.ReadFile(from)), 0o600)) }
