package nodetest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/datadir/seal"
)

// Remnants is [Remnants] for this member, running or stopped.
func (m *Member) Remnants(needle string) []string {
	m.t.Helper()
	return Remnants(m.t, m.Config.DataDir, m.Config.KeyFile, needle)
}

// Remnants returns the files under dir in which someone who holds every key
// still on the member could read any of the needles, in the clear or sealed.
//
// It knows nothing of the files' layout, so free pages and stray files count.
// Every small file is tried as a key and as a keyring, and every offset of
// every file as the start of a message. No tag is checked, so a message whose
// end has been overwritten is read too. An empty keyFile is the one in dir.
func Remnants(t testing.TB, dir, keyFile string, needles ...string) (files []string) {
	t.Helper()
	contents := readTree(t, dir)
	keyrings := keyringsIn(t, contents, keyFile)
	found := func(text []byte) bool {
		return slices.ContainsFunc(needles, func(needle string) bool { return bytes.Contains(text, []byte(needle)) })
	}
	for name, data := range contents {
		sealed := func(k *seal.Keyring) bool { return holdsSealed(k, data, found) }
		if found(data) || slices.ContainsFunc(keyrings, sealed) {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files
}

func readTree(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	contents := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			contents[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		if errors.Is(err, fs.ErrNotExist) && name != "." { // a running member has just renamed it
			return nil
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func keyringsIn(t testing.TB, contents map[string][]byte, keyFile string) (keyrings []*seal.Keyring) {
	t.Helper()
	var small [][]byte
	for _, data := range contents {
		if len(data) <= 64<<10 {
			small = append(small, data)
		}
	}
	if keyFile != "" {
		for _, path := range []string{keyFile, keyFile + ".new"} {
			if data, err := os.ReadFile(path); err == nil {
				small = append(small, data)
			}
		}
	}
	for _, secret := range small {
		secret = []byte(strings.TrimSpace(strings.TrimPrefix(string(secret), "\ufeff")))
		for _, wrapped := range small {
			if keyring, err := seal.Unwrap(wrapped, secret); err == nil {
				keyrings = append(keyrings, keyring)
			}
		}
	}
	if _, retired := contents["removed"]; len(keyrings) == 0 && !retired {
		t.Fatal("no key opens a keyring there, so a search would prove nothing")
	}
	return keyrings
}

// holdsSealed deciphers from each place that names one of the keyring's epochs.
// Where a message ends is not known, but it is over once the same subkey's
// header comes again, and that bounds the work.
func holdsSealed(k *seal.Keyring, data []byte, found func(text []byte) bool) bool {
	const (
		// A subkey's id is 8 random bytes. bbolt's own numbers look like an epoch too, but are mostly zeros.
		mostZeros = 3
		// A header that never comes again is seldom a real one, but may start a message of any size.
		longest = 160 << 20
	)
	for _, epoch := range k.Epochs() {
		mark := binary.BigEndian.AppendUint32(nil, epoch)
		for rest := data; ; rest = rest[1:] {
			at := bytes.Index(rest, mark)
			if at < 0 || len(rest) < at+seal.HeaderBytes {
				break
			}
			rest = rest[at:]
			header := rest[:seal.HeaderBytes]
			if bytes.Count(header[len(mark):], []byte{0}) > mostZeros {
				continue
			}
			message := rest[:min(len(rest), longest)]
			if again := bytes.Index(message[1:], header); again >= 0 {
				message = message[:1+again]
			}
			if found(k.Decipher(message)) {
				return true
			}
		}
	}
	return false
}
