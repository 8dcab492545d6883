//go:build linux

// Package disk is a folder whose disk can fill up, hang, fail and lose power.
// It keeps its files in memory, and is mounted through FUSE, because bbolt maps its files.
package disk

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Disk is one mounted folder, which holds files and no folders.
type Disk struct {
	dir    string
	server *fuse.Server

	watching sync.Mutex
	watcher  func(Change)

	mu      sync.Mutex
	state   State
	refused bool
	names   map[string]*file
	// history is names as of the folder's last sync, and then after each change since.
	history []map[string]*file
}

// Mount puts an empty disk over dir. Close it.
func Mount(dir string) (*Disk, error) {
	d := &Disk{dir: dir, names: map[string]*file{}, history: []map[string]*file{{}}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return d, d.mount()
}

func (d *Disk) mount() (err error) {
	d.server, err = fs.Mount(d.dir, &folder{disk: d}, &fs.Options{
		UID: uint32(os.Getuid()), GID: uint32(os.Getgid()), EntryTimeout: new(time.Second), AttrTimeout: new(time.Second),
		MountOptions: fuse.MountOptions{
			FsName: "faults", Name: "faults", DirectMount: true, DisableXAttrs: true, DisableSplice: true,
			ExplicitDataCacheControl: true, Logger: log.New(io.Discard, "", 0),
		},
	})
	if err != nil {
		return fmt.Errorf("cannot mount a disk on %s (%w); install fuse3, or leave out the faults that need one", d.dir, err)
	}
	return nil
}

func (d *Disk) unmount() error {
	d.Set(Sound)
	var err error
	for range 50 { // a process that has just ended may still hold its files
		if err = d.server.Unmount(); err == nil {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// Set changes how the disk behaves, and reports whether it has failed a call since the last Set.
func (d *Disk) Set(state State) (refused bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	refused, d.refused, d.state = d.refused, false, state
	return refused
}

// Watch has each change reported, one at a time, within the call that makes it. A nil watcher ends that.
func (d *Disk) Watch(watcher func(Change)) {
	d.watching.Lock()
	defer d.watching.Unlock()
	d.watcher = watcher
}

func (d *Disk) report(n *node, hole bool) {
	d.watching.Lock()
	defer d.watching.Unlock()
	if d.watcher != nil {
		name, _ := n.Parent()
		d.watcher(Change{name, hole})
	}
}

// LosePower forgets what has not been synced, and returns how many pages and changes of name that was.
// Each page survives with the given chance, and so do names, in the order in which they changed.
// Nothing may be using the disk.
func (d *Disk) LosePower(random *rand.Rand, chance float64) (lost int, err error) {
	if err := d.unmount(); err != nil { // which empties the kernel's cache
		return 0, err
	}
	d.mu.Lock()
	for len(d.history) > 1 && random.Float64() < chance {
		d.history = d.history[1:]
	}
	lost, d.history, d.names = len(d.history)-1, d.history[:1], maps.Clone(d.history[0])
	for _, f := range d.names {
		lost += f.losePower(func() bool { return random.Float64() < chance })
	}
	d.mu.Unlock()
	return lost, d.mount()
}

// Close unmounts the disk, and leaves a copy of its files in the folder.
func (d *Disk) Close() error {
	err := d.unmount()
	if err != nil {
		return errors.Join(err, syscall.Unmount(d.dir, syscall.MNT_DETACH))
	}
	for name, f := range d.names {
		data := make([]byte, f.size)
		f.read(data, 0)
		err = errors.Join(err, os.WriteFile(filepath.Join(d.dir, name), data, 0o600))
	}
	return err
}
