//go:build linux

package disk

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const capacityPages, tightPages = 64 << 30 / pageBytes, 257 << 20 / pageBytes

// folder leaves looking up and listing to the library, which follows each call that succeeds.
type folder struct {
	fs.Inode
	disk *Disk
}

type node struct {
	fs.Inode
	disk *Disk
	file *file
}

// The library finds each method by its interface, and would pass over one with a wrong signature.
var (
	_ interface {
		fs.NodeOnAdder
		fs.NodeCreater
		fs.NodeUnlinker
		fs.NodeRenamer
		fs.NodeFsyncer
		fs.NodeStatfser
		fs.NodeGetattrer
	} = (*folder)(nil)
	_ interface {
		fs.NodeOpener
		fs.NodeReader
		fs.NodeWriter
		fs.NodeAllocater
		fs.NodeFsyncer
		fs.NodeGetattrer
		fs.NodeSetattrer
	} = (*node)(nil)
)

// locked runs one call. An error that it returns is a fault's.
func (d *Disk) locked(call func() syscall.Errno) syscall.Errno {
	d.mu.Lock()
	defer d.mu.Unlock()
	failure := call()
	d.refused = d.refused || failure != 0
	return failure
}

func (d *Disk) rename(change func()) syscall.Errno {
	change()
	d.history = append(d.history, maps.Clone(d.names))
	return 0
}

func (d *Disk) sync(ctx context.Context, store, fail func()) syscall.Errno {
	for {
		var hung bool
		failure := d.locked(func() syscall.Errno {
			switch d.state {
			case Hung:
				hung = true
			case Failing:
				fail()
				return syscall.EIO
			default:
				store()
			}
			return 0
		})
		if !hung {
			return failure
		}
		if time.Sleep(10 * time.Millisecond); isKilled(ctx) {
			return syscall.EINTR
		}
	}
}

// isKilled does not go by ctx, which any signal ends. A real sync is not interrupted.
func isKilled(ctx context.Context) bool {
	caller, _ := fuse.FromContext(ctx)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", caller.Pid))
	_, rest, _ := strings.Cut(string(status), "SigPnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	pending, _ := strconv.ParseUint(mask, 16, 64)
	return err != nil || pending&(1<<(syscall.SIGKILL-1)) != 0
}

func (f *folder) child(ctx context.Context, content *file) *fs.Inode {
	return f.NewPersistentInode(ctx, &node{disk: f.disk, file: content}, fs.StableAttr{Mode: syscall.S_IFREG})
}

func (f *folder) OnAdd(ctx context.Context) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	for name, content := range f.disk.names {
		f.AddChild(name, f.child(ctx, content), false)
	}
}

func (f *folder) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Mode = 0o700
	return 0
}

func (f *folder) Create(ctx context.Context, name string, _, _ uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	d, content := f.disk, newFile()
	if failure := d.locked(func() syscall.Errno {
		if d.state == Full {
			return syscall.ENOSPC
		}
		return d.rename(func() { d.names[name] = content })
	}); failure != 0 {
		return nil, nil, 0, failure
	}
	out.Mode, out.Nlink = 0o600, 1
	return f.child(ctx, content), nil, fuse.FOPEN_KEEP_CACHE, 0
}

// release lets the library forget a file that has lost its name, once it is closed.
func (f *folder) release(name string) {
	if child := f.GetChild(name); child != nil {
		child.ForgetPersistent()
	}
}

func (f *folder) Unlink(_ context.Context, name string) syscall.Errno {
	d := f.disk
	f.release(name)
	return d.locked(func() syscall.Errno { return d.rename(func() { delete(d.names, name) }) })
}

func (f *folder) Rename(_ context.Context, from string, _ fs.InodeEmbedder, to string, _ uint32) syscall.Errno {
	d := f.disk
	f.release(to)
	return d.locked(func() syscall.Errno {
		return d.rename(func() {
			d.names[to] = d.names[from]
			delete(d.names, from)
		})
	})
}

// Fsync alone makes names last. POSIX promises no more, though most file systems do.
func (f *folder) Fsync(ctx context.Context, _ fs.FileHandle, _ uint32) syscall.Errno {
	d := f.disk
	return d.sync(ctx, func() { d.history = d.history[len(d.history)-1:] }, func() {})
}

func (f *folder) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	return f.disk.locked(func() syscall.Errno {
		free, short := map[State]uint64{Full: 0, Tight: tightPages}[f.disk.state]
		if !short {
			free = capacityPages
		}
		*out = fuse.StatfsOut{Blocks: capacityPages, Bfree: free, Bavail: free, Bsize: pageBytes, Frsize: pageBytes, NameLen: 255}
		return 0
	})
}

func (*node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, 0
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return n.disk.locked(func() syscall.Errno {
		out.Mode, out.Nlink, out.Size = 0o600, 1, uint64(n.file.size)
		out.Blksize, out.Blocks = pageBytes, n.file.allocated()/512
		return 0
	})
}

func (n *node) Setattr(ctx context.Context, handle fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	if size, resized := in.GetSize(); resized {
		n.disk.mu.Lock()
		n.file.truncate(int64(size))
		n.disk.mu.Unlock()
	}
	return n.Getattr(ctx, handle, out)
}

func (n *node) Read(_ context.Context, _ fs.FileHandle, dest []byte, at int64) (fuse.ReadResult, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	return fuse.ReadResultData(n.file.read(dest, at)), 0
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, at int64) (uint32, syscall.Errno) {
	defer n.disk.report(n, false)
	return uint32(len(data)), n.disk.locked(func() syscall.Errno {
		if n.disk.state == Full && n.file.needsRoom(at, int64(len(data))) {
			return syscall.ENOSPC
		}
		n.file.write(data, at)
		return 0
	})
}

// Allocate only punches holes. Like a write, a hole lasts for sure once the file is synced.
func (n *node) Allocate(_ context.Context, _ fs.FileHandle, at, size uint64, mode uint32) syscall.Errno {
	if mode != unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE {
		return syscall.ENOTSUP
	}
	defer n.disk.report(n, true)
	return n.disk.locked(func() syscall.Errno {
		n.file.punch(int64(at), int64(at+size))
		return 0
	})
}

func (n *node) Fsync(ctx context.Context, _ fs.FileHandle, _ uint32) syscall.Errno {
	return n.disk.sync(ctx, n.file.sync, func() { clear(n.file.dirty) })
}
