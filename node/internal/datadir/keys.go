package datadir

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"folkmoot/node/internal/datadir/seal"
	"folkmoot/ttlstore/durable"
)

const (
	minKeyBytes = 30 // 32 random bytes may start or end with a blank
	maxKeyBytes = 4096
)

func (d *Dir) openKeyring(keyPath string) (*seal.Keyring, error) {
	keyPath = cmp.Or(keyPath, d.Path(keyFile))
	d.key.path = keyPath
	if !d.has(keyringFile) && !d.has(spareKeyringFile) {
		return d.newKeyring(keyPath)
	}
	wrapped, readErr := os.ReadFile(d.Path(keyringFile))
	spare, _ := os.ReadFile(d.Path(spareKeyringFile)) // one that cannot be read is written again
	keyring, err := d.unwrap(wrapped, keyPath)
	if err == nil && bytes.Equal(wrapped, spare) {
		return keyring, nil
	}
	if err == nil { // the spare is newer only if the keyring was put back from an old copy
		other, err := seal.Unwrap(spare, d.key.secret)
		if err != nil || slices.Max(other.Epochs()) <= slices.Max(keyring.Epochs()) {
			return keyring, d.replaceKeyring(spareKeyringFile, wrapped)
		}
	}
	if keyring, _ = d.unwrap(spare, keyPath); keyring == nil {
		return nil, cmp.Or(readErr, err)
	}
	return keyring, d.replaceKeyring(keyringFile, spare)
}

func (d *Dir) unwrap(wrapped []byte, keyPath string) (*seal.Keyring, error) {
	if keyring := d.finishRewrap(wrapped); keyring != nil {
		return keyring, nil
	}
	secret, err := readKey(keyPath)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key file: %w; point --key-file at the one that %s was made with", err, d.path)
	}
	keyring, err := seal.Unwrap(wrapped, secret)
	if errors.Is(err, seal.ErrWrongKey) {
		return nil, fmt.Errorf("%s is the wrong key file for %s; point --key-file at the one that it was made with, or last rewrapped under", keyPath, d.path)
	}
	d.key.secret = secret
	return keyring, err
}

func (d *Dir) newKeyring(keyPath string) (*seal.Keyring, error) {
	if d.has(StoreFile) {
		return nil, fmt.Errorf("%s is missing, and the data beside it cannot be read without it; put it back, or use an empty --data-dir", d.Path(keyringFile))
	}
	secret, err := readKey(keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		secret, err = makeKey(keyPath)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the key file %s: %w; choose another with --key-file", keyPath, err)
	}
	if len(secret) < minKeyBytes {
		return nil, fmt.Errorf("the key file %s is too short; put 32 or more random bytes in it, or name a new file and one is made", keyPath)
	}
	keyring := seal.New()
	d.key.secret = secret
	return keyring, d.storeKeyring(keyring, secret)
}

func makeKey(path string) ([]byte, error) {
	secret := []byte(rand.Text() + rand.Text())
	return secret, durable.WriteFile(path, fmt.Appendf(nil, "%s\n", secret))
}

// readKey ignores what an editor adds around the key.
func readKey(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	secret, err := io.ReadAll(io.LimitReader(f, maxKeyBytes+1))
	if len(secret) > maxKeyBytes {
		return nil, fmt.Errorf("%s is longer than a key (%d bytes)", path, maxKeyBytes)
	}
	return bytes.TrimSpace(bytes.TrimPrefix(secret, []byte("\ufeff"))), err
}

// HoldsKey reports whether a copy of the directory would include a key file:
// the one at keyPath, or one that was left at the default place.
func HoldsKey(dir, keyPath string) bool {
	if _, err := os.Lstat(filepath.Join(dir, keyFile)); keyPath == "" || err == nil {
		return true
	}
	within, err := filepath.Rel(resolve(dir), resolve(keyPath))
	return err == nil && filepath.IsLocal(within)
}

// resolve follows links in as much of the path as exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
