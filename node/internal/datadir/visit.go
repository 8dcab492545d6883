package datadir

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"folkmoot/node/internal/datadir/seal"
	"folkmoot/ttlstore/durable"
)

// CheckUsed refuses a path where no member has run, which Open would make into a new one.
func CheckUsed(path string) error {
	if !exists(filepath.Join(path, StoreFile)) {
		if isRetired(path) {
			return retiredError(path)
		}
		return fmt.Errorf("%s holds no member's data; name the member's directory with --data-dir", path)
	}
	return checkOwner(path)
}

// InUse reports whether a process has the directory open.
func InUse(path string) (bool, error) {
	lock := flock.New(filepath.Join(path, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return false, fmt.Errorf("cannot use the data directory: %w; run as its owner, or choose another with --data-dir", err)
	}
	return !locked, lock.Unlock()
}

// Visit opens the keys of a directory that a running member holds. It changes nothing, and needs no Close.
func Visit(path, keyPath string) (*Dir, error) {
	d := &Dir{path: path}
	wrapped, err := os.ReadFile(d.Path(keyringFile))
	if err != nil {
		return nil, err
	}
	secret, err := readKey(cmp.Or(keyPath, d.Path(keyFile)))
	if err == nil {
		d.Keyring, err = seal.Unwrap(wrapped, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the keys of %s: %w; give the member's own --key-file", path, err)
	}
	return d, nil
}

// Remove removes a file, if it is there, durably.
func (d *Dir) Remove(name string) error {
	if err := os.RemoveAll(d.Path(name)); err != nil {
		return err
	}
	return durable.SyncDir(d.path)
}
