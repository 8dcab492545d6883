// Package datadir owns a member's data directory: its lock, format and keys.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"folkmoot/node/internal/datadir/seal"
	"folkmoot/ttlstore/durable"
)

const formatVersion = 2

// The files, apart from Raft's own.
const (
	StoreFile      = "store.db"
	AdminTokenFile = "admin.token"
	URLFile        = "url"
	AuthorityFile  = "ca.pem"

	lockFile    = "lock"
	formatFile  = "format"
	keyringFile = "keyring"
	// spareKeyringFile is a copy, since one flipped bit in the keyring would cost all the data.
	spareKeyringFile = "keyring.spare"
	keyFile          = "key"
	runningFile      = "running"
)

// Dir is an open data directory, which no other process can open.
type Dir struct {
	Keyring *seal.Keyring
	// Crashed is set if the last run ended without committing its audit records.
	Crashed bool

	path  string
	older bool // its format is an earlier version's
	lock  *flock.Flock
	key   wrappingKey
}

// Open opens the directory, making it and its keys if they are missing. An
// empty keyPath means a key file inside it.
func Open(path, keyPath string) (*Dir, error) {
	if err := checkNotStaged(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w; choose another with --data-dir", err)
	}
	if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
		_ = os.Chmod(path, 0o700) // a mounted volume may refuse, and each file is private anyway
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot use the data directory: %w; run as its owner, or choose another with --data-dir", err)
	case !locked:
		return nil, fmt.Errorf("the data directory %s is locked, because another folkmoot is using it; stop that one, or choose another with --data-dir", path)
	}

	if isRetired(path) {
		return nil, errors.Join(retiredError(path), d.Close())
	}
	err := d.ensureFormat()
	if err == nil {
		d.Keyring, err = d.openKeyring(keyPath)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.Crashed = d.has(runningFile)
	return d, nil
}

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

func (d *Dir) has(name string) bool { return exists(d.Path(name)) }

func (d *Dir) ensureFormat() error {
	text, err := os.ReadFile(d.Path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d.writeFormat()
	} else if err != nil {
		return err
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch d.older = version < formatVersion; {
	case err != nil:
		return fmt.Errorf("%s is not a Folkmoot format number; check --data-dir", d.Path(formatFile))
	case version > formatVersion:
		return fmt.Errorf("the data directory %s has format %d, and this version reads up to %d; run a newer folkmoot", d.path, version, formatVersion)
	}
	return nil
}

func (d *Dir) writeFormat() error { return d.Write(formatFile, fmt.Appendln(nil, formatVersion)) }

// MarkRunning makes the next Open report Crashed, unless MarkStopped comes first.
// From then on the directory has this version's format, so earlier versions refuse it.
func (d *Dir) MarkRunning() error {
	if d.older {
		if err := d.writeFormat(); err != nil {
			return err
		}
	}
	return d.Write(runningFile, nil)
}

// MarkStopped undoes MarkRunning.
func (d *Dir) MarkStopped() error { return os.RemoveAll(d.Path(runningFile)) }

// Write replaces a file, wholly or not at all, durably. Only its owner can read it.
func (d *Dir) Write(name string, data []byte) error { return durable.WriteFile(d.Path(name), data) }

// Close releases the lock. If the member has retired, it first removes its files.
func (d *Dir) Close() (err error) {
	if isRetired(d.path) {
		err = d.finishRetiring()
	}
	return errors.Join(err, d.lock.Unlock())
}
