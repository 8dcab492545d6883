//go:build linux || darwin

package mount

import (
	"context"
	"errors"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"folkmoot/node/internal/door/files"
)

type node struct {
	fs.Inode
	*mounted
	file *files.Node
}

var _ interface {
	fs.NodeLookuper
	fs.NodeReaddirer
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeOpener
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
} = (*node)(nil)

func typeOf(info files.Info) uint32 {
	if info.Mode.IsDir() {
		return fuse.S_IFDIR
	}
	return fuse.S_IFREG
}

func describe(info files.Info, out *fuse.Attr) {
	out.Mode, out.Size, out.Nlink = typeOf(info)|uint32(info.Mode.Perm()), uint64(info.Size), 1
	out.SetTimes(&info.ModTime, &info.ModTime, &info.ModTime)
}

func (n *node) adopt(ctx context.Context, child *files.Node, out *fuse.EntryOut) *fs.Inode {
	describe(child.Info, &out.Attr)
	id := fs.StableAttr{Mode: typeOf(child.Info), Ino: child.ID}
	// A new number each time lets holderOf tell one opening from another. cp -r would take it for a replaced file.
	if child.Message && !cameAcross(callerOf(ctx), child.Name) {
		id.Ino = 0
	}
	return n.NewInode(ctx, &node{mounted: n.mounted, file: child}, id)
}

func (n *node) Lookup(request context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	ctx, cancel := n.quick(request)
	defer cancel()
	child, err := n.file.Lookup(ctx, name)
	if isMissing(err) {
		return nil, syscall.ENOENT
	} else if err != nil {
		return nil, n.fail(ctx, name, err)
	}
	return n.adopt(request, child, out), fs.OK
}

func (n *node) Readdir(request context.Context) (fs.DirStream, syscall.Errno) {
	ctx, cancel := n.quick(request)
	defer cancel()
	children, err := n.file.List(ctx)
	entries := make([]fuse.DirEntry, len(children))
	for i, child := range children {
		entries[i] = fuse.DirEntry{Name: child.Name, Mode: typeOf(child.Info), Ino: child.ID}
	}
	return fs.NewListDirStream(entries), n.fail(ctx, "", err)
}

func (n *node) Getattr(request context.Context, f fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	ctx, cancel := n.quick(request)
	defer cancel()
	info := n.file.Info
	if !info.Message { // which has nothing that changes
		var err error
		if info, err = n.file.Stat(ctx); isMissing(err) {
			return syscall.ENOENT
		} else if err != nil {
			return n.fail(ctx, "", err)
		}
	}
	// The library passes any handle of the file, and another's unsaved change is not for all to see.
	if h, ok := f.(*handle); ok && h.isUsedBy(request) {
		if size, changed := h.open.Size(ctx); changed {
			info.Size = size
		}
	}
	describe(info, &out.Attr)
	return fs.OK
}

// Setattr changes only the size. It lets the rest pass, since editors and cp set modes and times as they save.
func (n *node) Setattr(request context.Context, f fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	if size, ok := in.GetSize(); ok {
		truncate := n.file.Truncate
		if h, ok := f.(*handle); ok {
			truncate = h.open.Truncate
		}
		if err := truncate(n.firm(), int64(size)); err != nil {
			return n.fail(n.firm(), "", err)
		}
	}
	return n.Getattr(request, f, out)
}

func flagsOf(flags uint32) files.Flags {
	access := flags & syscall.O_ACCMODE
	return files.Flags{
		Read: access != syscall.O_WRONLY, Write: access != syscall.O_RDONLY,
		Truncate: flags&syscall.O_TRUNC != 0, Append: flags&syscall.O_APPEND != 0, Exclusive: flags&syscall.O_EXCL != 0,
		Peek: flags&syscall.O_NONBLOCK != 0, // as grep -r opens what it finds
	}
}

func (n *node) Open(request context.Context, mode uint32) (fs.FileHandle, uint32, syscall.Errno) {
	ctx, cancel := n.quick(request)
	defer cancel()
	flags := flagsOf(mode)
	flags.Peek = flags.Peek || !flags.Write && cameAcross(callerOf(request), n.file.Name)
	open, err := n.file.Open(ctx, flags)
	if err != nil {
		return nil, 0, n.fail(ctx, "", err)
	}
	return newHandle(request, n, open, flags), fuse.FOPEN_DIRECT_IO, fs.OK
}

func (n *node) Create(request context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	ctx, cancel := n.quick(request)
	defer cancel()
	flags := flagsOf(mode)
	child, open, err := n.file.Create(ctx, name, flags)
	if errors.Is(err, files.ErrExists) && !flags.Exclusive { // it was made elsewhere since the kernel looked
		if child, err = n.file.Lookup(ctx, name); err == nil {
			open, err = child.Open(ctx, flags)
		}
	}
	if err != nil {
		return nil, nil, 0, n.fail(ctx, name, err)
	}
	inode := n.adopt(request, child, out)
	return inode, newHandle(request, inode.Operations().(*node), open, flags), fuse.FOPEN_DIRECT_IO, fs.OK
}

func (n *node) Mkdir(request context.Context, name string, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child, err := n.file.Mkdir(n.firm(), name)
	if err != nil {
		return nil, n.fail(n.firm(), name, err)
	}
	return n.adopt(request, child, out), fs.OK
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.fail(n.firm(), name, n.file.Remove(n.firm(), name))
}

func (n *node) Rmdir(request context.Context, name string) syscall.Errno {
	return n.Unlink(request, name)
}

func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if flags&fs.RENAME_EXCHANGE != 0 {
		return syscall.EINVAL
	}
	to := parent.(*node)
	return to.fail(n.firm(), newName, n.file.Rename(n.firm(), name, to.file, newName))
}
