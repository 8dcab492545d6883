//go:build real && linux

package disk_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"folkmoot/cmd/faults/internal/disk"
	"folkmoot/ttlstore/sparse"
)

func TestRealDiskKeepsOnlyWhatWasSynced(t *testing.T) {
	want := func(err, kind error) {
		t.Helper()
		if !errors.Is(err, kind) {
			t.Fatalf("got %v, want %v", err, kind)
		}
	}
	dir := t.TempDir()
	d, err := disk.Mount(dir)
	want(err, nil)
	defer func() { want(d.Close(), nil) }()
	path := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) error { return os.WriteFile(path(name), []byte(text), 0o600) }
	sync := func(name string) error {
		f, err := os.Open(path(name))
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	}

	for _, name := range []string{"holed", "hole unsynced"} {
		want(errors.Join(write(name, "old"), sync(name)), nil)
		f, err := os.OpenFile(path(name), os.O_RDWR, 0)
		want(err, nil)
		want(errors.Join(sparse.Punch(f, 0, 4096), f.Close()), nil)
	}
	want(sync("holed"), nil)
	for _, name := range []string{"synced", "unsynced", "failed"} {
		want(errors.Join(write(name, "old"), sync(name), sync("."), write(name, "new")), nil)
	}
	want(errors.Join(sync("synced"), write("unnamed", "new"), sync("unnamed"), os.Rename(path("synced"), path("moved"))), nil)
	d.Set(disk.Failing)
	want(sync("failed"), syscall.EIO)
	if !d.Set(disk.Full) {
		t.Error("it does not know that it failed a call")
	}
	want(write("more", "new"), syscall.ENOSPC)

	d.Set(disk.Hung)
	retried := make(chan error, 1)
	go func() { retried <- sync("failed") }()
	select {
	case err := <-retried:
		t.Fatalf("a sync on a hung disk returned %v", err)
	case <-time.After(100 * time.Millisecond):
	}
	d.Set(disk.Sound)
	want(<-retried, nil)

	_, err = d.LosePower(rand.New(rand.NewPCG(1, 1)), 0)
	want(err, nil)
	for name, kept := range map[string]string{
		"synced": "new", "unsynced": "old", "failed": "old", "unnamed": "", "moved": "", "holed": "\x00\x00\x00", "hole unsynced": "old",
	} {
		if text, _ := os.ReadFile(path(name)); string(text) != kept {
			t.Errorf("%s holds %q, want %q", name, text, kept)
		}
	}
}
