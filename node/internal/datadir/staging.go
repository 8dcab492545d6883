package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"folkmoot/ttlstore/durable"
)

const (
	stagingDir = ".restoring"
	stagedDir  = "data"   // while it exists, the restore is unfinished
	movingFile = "moving" // lists what may have been moved out of stagedDir
)

// Staging is where a data directory is built, so that it appears whole or not at all.
//
// A new one is built beside its place and renamed. One that exists, empty, may be
// a mount point or have a parent that only root can write, so it is built inside
// and its files are moved up. Open refuses it until the last has moved.
type Staging struct {
	target, root string
	inside       bool
	lock         *flock.Flock
}

// Stage prepares to build the directory at path, which must hold no data. It clears what a killed attempt left.
func Stage(path string) (_ *Staging, err error) {
	s := &Staging{}
	if s.target, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	s.root = filepath.Join(filepath.Dir(s.target), "."+filepath.Base(s.target)+stagingDir)
	if s.inside = exists(s.target); s.inside {
		s.root = filepath.Join(s.target, stagingDir)
		if err := checkOwner(s.target); err != nil {
			return nil, err
		}
		if !exists(s.Path()) {
			if err := s.checkEmpty(); err != nil {
				return nil, err
			}
		}
	}
	if err := os.MkdirAll(s.root, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w; choose another with --data-dir", err)
	}
	s.lock = flock.New(filepath.Join(s.root, lockFile))
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another restore into %s is running; wait for it to end", path)
	}
	if err = s.undo(); err == nil && s.inside {
		err = s.checkEmpty()
	}
	if err == nil {
		err = os.Mkdir(s.Path(), 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Path is the directory to fill.
func (s *Staging) Path() string { return filepath.Join(s.root, stagedDir) }

// Within returns where a file must be written now to end up at path.
func (s *Staging) Within(path string) string {
	if abs, err := filepath.Abs(path); path != "" && err == nil && filepath.Dir(abs) == s.target {
		return filepath.Join(s.Path(), filepath.Base(abs))
	}
	return path
}

func (s *Staging) checkEmpty() error {
	entries, err := os.ReadDir(s.target)
	if err != nil {
		return fmt.Errorf("cannot use the data directory: %w; choose another with --data-dir", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != stagingDir && name != "lost+found" {
			return fmt.Errorf("%s is not empty (it holds %s), and a restore never writes over data; move it away, or name a new --data-dir", s.target, name)
		}
	}
	return nil
}

// Publish makes the directory appear. Nothing in it may be open.
func (s *Staging) Publish() error {
	if !s.inside {
		return durable.Rename(s.Path(), s.target)
	}
	entries, err := os.ReadDir(s.Path())
	if err = errors.Join(err, s.checkEmpty()); err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if err := durable.WriteFile(filepath.Join(s.root, movingFile), []byte(strings.Join(names, "\n"))); err != nil {
		return err
	}
	_ = os.Chmod(s.target, 0o700) // a mounted volume may refuse, and each file is private anyway
	for _, name := range names {
		if err := os.Rename(filepath.Join(s.Path(), name), filepath.Join(s.target, name)); err != nil {
			return err
		}
	}
	if err := durable.SyncDir(s.target); err != nil {
		return err
	}
	if err := os.Remove(s.Path()); err != nil {
		return err
	}
	return durable.SyncDir(s.root)
}

// undo removes all of an attempt that was not published.
func (s *Staging) undo() error {
	moving := filepath.Join(s.root, movingFile)
	if moved, err := os.ReadFile(moving); err == nil && exists(s.Path()) {
		for name := range strings.Lines(string(moved)) {
			if err := os.Remove(filepath.Join(s.target, filepath.Base(strings.TrimSuffix(name, "\n")))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return errors.Join(os.RemoveAll(moving), os.RemoveAll(s.Path()))
}

// Close leaves nothing behind, apart from a directory that was published.
func (s *Staging) Close() error {
	if err := errors.Join(s.undo(), s.lock.Unlock()); err != nil {
		return err
	}
	return os.RemoveAll(s.root)
}

func checkNotStaged(path string) error {
	if exists(filepath.Join(path, stagingDir, stagedDir)) {
		return fmt.Errorf("a restore into %s is running or was cut short; wait for it, or run `folkmoot restore` again", path)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
