//go:build real

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

const smallDiskBytes = 1 << 30

// fullDisk is a member on a small file system of its own.
type fullDisk struct {
	*testing.T
	*process.Member
	dir     string
	client  *redis.Client
	written int
}

func valueOf(n int) string { return strings.Repeat(fmt.Sprintf("%8d", n), 2<<10) }

func (d *fullDisk) percentUsed() int {
	var disk syscall.Statfs_t
	check(d.T, syscall.Statfs(d.dir, &disk))
	return int(100 - 100*disk.Bavail/disk.Blocks)
}

// fill writes until it is refused.
func (d *fullDisk) fill() {
	for {
		pipe := d.client.Pipeline()
		for n := range 64 {
			pipe.Set(d.Context(), fmt.Sprint("k:", d.written+n), valueOf(d.written+n), 0)
		}
		_, err := pipe.Exec(d.Context())
		if redis.HasErrorPrefix(err, "OOM") {
			return
		}
		check(d.T, err)
		d.written += 64
	}
}

// keepOnly deletes all the keys but so many of each ten.
func (d *fullDisk) keepOnly(ofTen int) {
	var doomed []string
	for n := range d.written {
		if n%10 >= ofTen {
			doomed = append(doomed, fmt.Sprint("k:", n))
		}
	}
	check(d.T, d.client.Del(d.Context(), doomed...).Err())
}

func TestRealAFullDiskIsClearedWithNoOutsideSpace(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	member, err := process.NewMember(program, dir, "one")
	check(t, err)
	d := &fullDisk{T: t, Member: member, dir: member.DataDir()}
	check(t, os.MkdirAll(d.dir, 0o700))
	check(t, syscall.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", smallDiskBytes)))
	t.Cleanup(func() { check(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	check(t, d.Serve(ctx, "--min-free", "100MiB"))
	t.Cleanup(func() { d.Kill() })
	token, err := os.ReadFile(filepath.Join(d.dir, "admin.token"))
	check(t, err)
	d.Token = strings.TrimSpace(string(token))
	d.client = d.Redis()
	check(t, d.Call(ctx, "memory.stash", map[string]any{"key": "note", "value": 1, "subjects": []string{"MRN-1"}}, nil))
	if d.fill(); d.percentUsed() < 88 {
		t.Fatalf("writes were refused at %d%%", d.percentUsed())
	}

	// An erasure reseals nearly a disk's worth, and is killed on the way.
	before, err := os.Stat(filepath.Join(d.dir, "store.db"))
	check(t, err)
	var erasure struct {
		ID, State string
		Receipt   any
	}
	check(t, d.Call(ctx, "erase.request", map[string]any{"subject": "MRN-1", "reason": "asked"}, &erasure))
	d.Kill()
	check(t, d.Serve(ctx, "--min-free", "100MiB"))
	check(t, d.Until(ctx, func(ctx context.Context) error {
		if err := d.Call(ctx, "erase.status", map[string]any{"id": erasure.ID}, &erasure); err != nil || erasure.State == "done" && erasure.Receipt != nil {
			return err
		}
		return errors.New("the erasure has no receipt yet")
	}))
	if after, err := os.Stat(filepath.Join(d.dir, "store.db")); err != nil || !os.SameFile(before, after) {
		t.Errorf("the store's file was replaced, on a disk that had no room for a copy: %v", err)
	}

	d.fill()
	d.keepOnly(3)
	check(t, d.client.Set(ctx, "after", "the deletion", 0).Err())
	check(t, d.Until(ctx, func(context.Context) error {
		if used := d.percentUsed(); used > 50 {
			return fmt.Errorf("%d%% of the disk is still in use", used)
		}
		return nil
	}))
	for n := 0; n < d.written; n += 10 {
		if value, err := d.client.Get(ctx, fmt.Sprint("k:", n)).Result(); value != valueOf(n) {
			t.Fatalf("key %d has %d bytes: %v", n, len(value), err)
		}
	}
}
