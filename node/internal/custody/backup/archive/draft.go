package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"folkmoot/ttlstore/durable"
)

// DraftSuffix ends the hidden name of a file that is still being written.
const DraftSuffix = ".partial"

// Draft is a file that gets its name only once it is whole and durable.
type Draft struct {
	*os.File
	path string
}

// NewDraft starts the file at path, which only its owner can read. The tag goes into its name meanwhile.
func NewDraft(path, tag string) (*Draft, error) {
	f, err := os.CreateTemp(filepath.Dir(path), "."+tag+".*"+DraftSuffix)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in %s: %w; choose a folder that exists and that this user can write", filepath.Dir(path), failure.Err)
	}
	return &Draft{f, path}, err
}

// Reread syncs the draft, and returns a reader of all of it.
func (d *Draft) Reread() (io.Reader, error) {
	if err := d.Sync(); err != nil {
		return nil, err
	}
	_, err := d.Seek(0, io.SeekStart)
	return d.File, err
}

// Publish gives the draft its name. Unless it may replace a file of that name, that is an fs.ErrExist.
func (d *Draft) Publish(replace bool) error {
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	}
	// A link cannot replace a file. Where there are none, as on FAT, a look must do.
	if replace || os.Link(d.Name(), d.path) != nil {
		if _, err := os.Lstat(d.path); err == nil && !replace {
			return fmt.Errorf("%s: %w", d.path, fs.ErrExist)
		}
		if err := os.Rename(d.Name(), d.path); err != nil {
			return err
		}
	}
	d.Discard()
	return durable.SyncDir(filepath.Dir(d.path))
}

// Discard removes the draft. It is harmless after Publish.
func (d *Draft) Discard() {
	_ = d.Close()
	_ = os.Remove(d.Name())
}
