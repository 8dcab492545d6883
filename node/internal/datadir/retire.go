package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"folkmoot/replicate"
	"folkmoot/ttlstore/durable"
)

// removedFile is written before anything is destroyed, so that Open finishes what a crash cut short.
const removedFile = "removed"

const removedText = "This member was removed from its cluster, and has destroyed its keys and data. The directory can be deleted.\n"

// Retire makes all that the member has stored unreadable for good. The sealed files may still be open, and go with Close.
func (d *Dir) Retire() error {
	if d.Repairing() || d.Damaged() {
		return errors.New("it is under repair")
	}
	d.key.mu.Lock()
	defer d.key.mu.Unlock()
	if err := d.Write(removedFile, []byte(removedText)); err != nil {
		return err
	}
	return d.destroy(isSecret, true)
}

// isSecret leaves out the key file, which opens nothing without the keyring, and may also be the key of backups or of another member.
func isSecret(name string) bool {
	return slices.Contains([]string{keyringFile, spareKeyringFile, AdminTokenFile}, name)
}

// finishRetiring leaves nothing of a retired member's but the mark.
func (d *Dir) finishRetiring() error {
	raftFiles, err := replicate.Files(d.path)
	isSealed := func(name string) bool { return strings.HasPrefix(name, StoreFile) || slices.Contains(raftFiles, name) }
	isStale := func(name string) bool { return name == URLFile || name == AuthorityFile || name == runningFile }
	return errors.Join(err, d.destroy(isSecret, true), d.destroy(isSealed, false), d.destroy(isStale, false))
}

// destroy removes the chosen files, and any drafts of them that a crash has left.
func (d *Dir) destroy(chosen func(name string) bool, overwrite bool) error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		name := entry.Name()
		if drafted, isDraft := strings.CutPrefix(name, "."); isDraft {
			name = strings.TrimRight(drafted, "0123456789")
		}
		if chosen(name) && !entry.IsDir() {
			// What a link leads to is not the member's.
			err = errors.Join(err, d.shred(entry.Name(), overwrite && entry.Type().IsRegular()))
		}
	}
	return errors.Join(err, durable.SyncDir(d.path))
}

func (d *Dir) shred(name string, overwrite bool) error {
	if overwrite {
		if f, err := os.OpenFile(d.Path(name), os.O_WRONLY, 0); err == nil {
			blank(f)
			_ = f.Close() // blank has synced it
		}
	}
	return os.RemoveAll(d.Path(name))
}

func isRetired(path string) bool { return exists(filepath.Join(path, removedFile)) }

func retiredError(path string) error { return fmt.Errorf("%s: %w", path, replicate.ErrRetired) }
