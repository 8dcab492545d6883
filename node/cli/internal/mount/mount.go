//go:build linux || darwin

// Package mount puts the file tree in a directory, through FUSE.
package mount

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/op"
)

// mounted is what the nodes of one mount share.
type mounted struct {
	life   context.Context // ends when the mount is to end
	warn   func(path string, err error)
	device atomic.Uint64
}

// Serve mounts the tree, calls ready, and returns once ctx has ended or someone has unmounted it.
// A system call can fail only with a number, so warn is given each reason.
func Serve(ctx context.Context, tree *files.Tree, dir string, ready func(), warn func(path string, err error)) error {
	defer tree.Close()
	if err := prepare(dir); err != nil {
		return err
	}
	m, root := &mounted{life: ctx, warn: warn}, tree.Root()
	// With no timeouts set, the kernel keeps no name or size, and so shows nothing stale.
	server, err := fs.Mount(dir, &node{mounted: m, file: root}, &fs.Options{
		UID: uint32(os.Getuid()), GID: uint32(os.Getgid()), EntryTimeout: new(time.Duration), AttrTimeout: new(time.Duration),
		MountOptions: fuse.MountOptions{
			FsName: "folkmoot", Name: "folkmoot", DirectMount: true, DisableXAttrs: true, DisableSplice: true,
			DisableReadDirPlus: true, // which would read every document of a folder to list it
			ExtraCapabilities:  fuse.CAP_ATOMIC_O_TRUNC,
			MaxWrite:           32 << 10, // each blocked read holds a buffer of this size
			Logger:             log.New(io.Discard, "", 0),
		},
	})
	if err != nil {
		return fmt.Errorf("cannot mount on %s (%s); %s, or use `folkmoot 9p`, which needs neither", dir, strings.TrimSpace(err.Error()), needs)
	}
	m.device.Store(deviceOf(dir))
	ready()

	unmounted := make(chan struct{})
	go func() {
		server.Wait()
		close(unmounted)
	}()
	select {
	case <-unmounted:
		return nil
	case <-ctx.Done():
		// It is detached even if a process is still inside, whose calls then fail.
		return detach(dir)
	}
}

func prepare(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	if _, statErr := os.Stat(dir); errors.Is(statErr, syscall.ENOTCONN) {
		return fmt.Errorf("%s is left from a mount that was killed; clear it with: %s %[1]s", dir, unmountCommand)
	}
	return err
}

// grace is how long a call that should be quick goes on after its caller got a signal.
// Most signals are handled ones, and few programs try a stat again.
const grace = time.Second

// quick returns the context for a call that changes nothing.
func (m *mounted) quick(request context.Context) (context.Context, context.CancelFunc) {
	return m.interruptible(request, grace)
}

func (m *mounted) interruptible(request context.Context, after time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(m.life)
	interrupted := request.Done() // the request is reused once it is answered
	go func() {
		select {
		case <-interrupted:
			time.AfterFunc(after, cancel)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// firm returns the context for a change, which no signal leaves in doubt.
func (m *mounted) firm() context.Context { return context.WithoutCancel(m.life) }

// fail reports an error of the node, or of its child if name is set, and returns its number.
func (n *node) fail(ctx context.Context, name string, err error) syscall.Errno {
	switch {
	case err == nil:
		return fs.OK
	case ctx.Err() != nil && n.life.Err() != nil:
		return syscall.ENOTCONN
	case ctx.Err() != nil:
		return syscall.EINTR
	}
	name = path.Join(n.Path(n.Root()), name)
	n.warn(name, err)
	errno := files.Errno(err)
	if errno == syscall.EEXIST && !errors.Is(err, files.ErrExists) && strings.HasPrefix(name, "doc/") {
		return syscall.ESTALE
	}
	return errno
}

func isMissing(err error) bool { return op.KindOf(err) == op.KindNotFound }
