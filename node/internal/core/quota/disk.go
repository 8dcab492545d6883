package quota

import (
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

// Disk is the one that holds a member's data directory.
type Disk struct {
	Dir string
	// Floor is the free space below which writes that add are refused.
	Floor int64

	mu       sync.Mutex
	free     Free
	measured time.Time
}

// Free is a disk's free space and its floor. Both are zero if that is not known.
type Free struct{ Bytes, Floor int64 }

func (f Free) belowFloors(n int64) bool { return f.Bytes < n*f.Floor }

// Free returns a recent measurement. d may be nil.
func (d *Disk) Free() Free {
	if d == nil {
		return Free{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.measured) >= measureEvery {
		d.free, d.measured = Free{}, time.Now()
		if bytes, known := datadir.FreeBytes(d.Dir); known {
			d.free = Free{int64(bytes), d.Floor}
		}
	}
	return d.free
}
