package datadir

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"folkmoot/node/internal/datadir/seal"
	"folkmoot/replicate"
	"folkmoot/ttlstore/sparse"
)

// AddEpoch makes the keyring seal under a new key from now on.
func (d *Dir) AddEpoch() error { return d.changeKeyring((*seal.Keyring).WithNewEpoch) }

// DestroyOldEpochs makes all that was sealed before the last AddEpoch unreadable for good.
func (d *Dir) DestroyOldEpochs() error {
	if err := d.changeKeyring((*seal.Keyring).NewestOnly); err != nil {
		return err
	}
	d.key.mu.Lock()
	defer d.key.mu.Unlock()
	return d.removeKeyringDrafts()
}

func (d *Dir) changeKeyring(change func(*seal.Keyring) *seal.Keyring) error {
	d.key.mu.Lock()
	defer d.key.mu.Unlock()
	next := change(d.Keyring)
	err := d.storeKeyring(next, d.key.secret)
	if err == nil {
		d.Keyring.Become(next)
	}
	return err
}

// storeKeyring writes both copies before the keyring is used, so either opens every file.
func (d *Dir) storeKeyring(keyring *seal.Keyring, secret []byte) error {
	if isRetired(d.path) {
		return retiredError(d.path)
	}
	wrapped, err := keyring.Wrap(secret)
	if err != nil {
		return err
	}
	if err := d.replaceKeyring(keyringFile, wrapped); err != nil {
		return err
	}
	return d.replaceKeyring(spareKeyringFile, wrapped)
}

// replaceKeyring also overwrites the file that it replaces, once that has lost
// its name, so that the file system does not keep it in a free block.
func (d *Dir) replaceKeyring(name string, wrapped []byte) error {
	var old *os.File
	if runtime.GOOS != "windows" { // it cannot replace a file that is open
		if old, _ = os.OpenFile(d.Path(name), os.O_WRONLY, 0); old != nil {
			defer old.Close()
		}
	}
	err := d.Write(name, wrapped)
	if err == nil && old != nil {
		blank(old)
	}
	return err
}

// blank is as much as software can do: a copy-on-write file system or a flash disk writes elsewhere.
func blank(f *os.File) {
	if info, err := f.Stat(); err == nil {
		_, _ = f.WriteAt(make([]byte, info.Size()), 0)
		_ = f.Sync()
	}
}

// removeKeyringDrafts removes the copies that a crash in durable.WriteFile has left.
func (d *Dir) removeKeyringDrafts() error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), "."+keyringFile)
		if digits = strings.TrimPrefix(digits, strings.TrimPrefix(spareKeyringFile, keyringFile)); !ok || digits == "" || strings.Trim(digits, "0123456789") != "" {
			continue
		}
		err = errors.Join(err, d.shred(entry.Name(), true))
	}
	return err
}

// SealedBytes returns how much of the disk the store's and the log's files take.
func (d *Dir) SealedBytes() int64 {
	return sparse.Size(d.Path(StoreFile)) + replicate.SizeOfLog(d.path)
}
