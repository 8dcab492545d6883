package quota

import (
	"math"
	"sync"
	"time"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
)

const (
	// DefaultFloor leaves room for the log, a checkpoint and the audit trail.
	DefaultFloor = 256 << 20
	// measureEvery is often enough that no disk writes the floor in between.
	measureEvery = 50 * time.Millisecond
)

var disks op.PerMember[*Disk]

// SetDisk tells Measure which disk a member is on. Call it before the member serves.
func SetDisk(m *op.Member, d *Disk) { *disks.Of(m) = d }

// FreeDisk measures the disk of the member that runs the call, which for a write is the leader.
func FreeDisk(tx *op.Tx) Free { return (*disks.Of(tx.Member())).Free() }

// Disk is the one that holds a member's data directory.
type Disk struct {
	Dir string
	// Floor is the free space below which writes that add are refused.
	Floor int64
	// Reusable, if set, returns how much the store can take in without its file growing.
	Reusable func() int64

	mu       sync.Mutex
	free     Free
	measured time.Time
}

// Free is a disk's free space and its floor. Both are zero if that is not known.
type Free struct{ Bytes, Floor int64 }

func (f Free) belowFloors(n int64) bool { return f.Bytes < n*f.Floor }

// Free returns a recent measurement. d may be nil.
//
// It counts what the store can reuse, but only while half the floor is really free, since the log cannot use that space.
func (d *Disk) Free() Free {
	if d == nil {
		return Free{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.measured) >= measureEvery {
		d.free, d.measured = d.measure(), time.Now()
	}
	free := d.free
	if d.Reusable != nil && free != (Free{}) && free.Bytes >= free.Floor/2 {
		free.Bytes += d.Reusable()
	}
	return free
}

func (d *Disk) measure() Free {
	if bytes, known := datadir.FreeBytes(d.Dir); known {
		return Free{int64(bytes), d.Floor}
	}
	return Free{}
}

// ForStore is a ttlstore.Options.Disk. Where free space is not known, there is no end to it.
func (d *Disk) ForStore() (free, floor int64) {
	if now := d.measure(); now != (Free{}) {
		return now.Bytes, now.Floor
	}
	return math.MaxInt64, 0
}
