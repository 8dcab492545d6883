// Package durable changes files and directories so that the change outlasts a power cut.
// It imports only the standard library, so that any part of the project can use it.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// SyncDir makes durable the names that were added to a directory or removed from it.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a directory
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Rename moves a file or directory whose content is already synced, and syncs its new name.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// WriteFile replaces a file wholly or not at all, with one that only its owner can read.
func WriteFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft.Name()))
	}
	return nil
}
