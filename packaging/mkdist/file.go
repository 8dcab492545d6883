package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// file is an entry of an archive. Nothing but its content comes from the disk, so no owner, time or umask can leak in.
type file struct {
	name         string
	source, link string // a folder has neither
	mode         fs.FileMode
	owner        int
}

func text(name, source string) file { return file{name: name, source: source, mode: 0o644} }

func under(folder string, files []file) (moved []file) {
	for _, f := range files {
		f.name = path.Join(folder, f.name)
		moved = append(moved, f)
	}
	return moved
}

// path finds a file of the checkout.
func (r *release) path(name string) string { return filepath.Join(r.source, filepath.FromSlash(name)) }

// listManual keeps the checkout's layout, on which the pages' links rely. It has the alert rules and the dashboard too.
func (r *release) listManual() ([]file, error) {
	var files []file
	for _, name := range []string{"README.md", "packaging/monitoring/alerts.yml", "packaging/monitoring/dashboard.json"} {
		files = append(files, text(name, r.path(name)))
	}
	err := fs.WalkDir(os.DirFS(r.source), "docs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, text(name, r.path(name)))
		}
		return err
	})
	return files, err
}

func create(name string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}

func copyTo(w io.Writer, source string) error {
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
