// Package quota says when a cluster is full, and which writes go on even then.
package quota

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

const (
	// warnAtPercent of the quota, or warnAtFloors times the floor of free space, starts the warning.
	warnAtPercent = 80
	warnAtFloors  = 4
	// sparedBytes is what a write that goes on in a full cluster may still add.
	sparedBytes = 64 << 10
)

// The states of a Usage.
const (
	OK      = "ok"
	Warning = "warning"
	Full    = "full"
)

// Usage is how much room is left, as one member sees it.
type Usage struct {
	Space      string `json:"space" choices:"ok,warning,full"`
	UsedBytes  int64  `json:"used_bytes" help:"of records, without the audit trail"`
	QuotaBytes int64  `json:"quota_bytes,omitempty"`
	FreeBytes  int64  `json:"free_bytes,omitempty" help:"on the disk of the member that answered"`
	Warning    string `json:"warning,omitempty"`
}

// Measure returns the usage under a quota, which is zero for none.
func Measure(tx *op.Tx, quota int64) Usage {
	used, free := tx.StoredBytes(), FreeDisk(tx)
	u := Usage{Space: Warning, UsedBytes: used, QuotaBytes: quota, FreeBytes: free.Bytes}
	switch {
	case Refusal(used, quota, Free{}) != nil:
		u.Space, u.Warning = Full, "writes that add are refused: "+quotaAdvice(used, quota)
	case free.belowFloors(1):
		u.Space, u.Warning = Full, "writes that add are refused while this member leads: its "+diskAdvice(free)
	case quota > 0 && used >= quota/100*warnAtPercent:
		u.Warning = "space is running out: " + quotaAdvice(used, quota)
	case free.belowFloors(warnAtFloors):
		u.Warning = "space is running out: this member's " + diskAdvice(free)
	default:
		u.Space = OK
	}
	return u
}

// NothingStored is the part of a refusal that is true only of the one write, and not of a longer job that it belongs to.
const NothingStored = ", and nothing was stored"

// Refusal returns what a write that adds is told, or nil if there is room.
func Refusal(used, quota int64, free Free) error {
	switch {
	case quota > 0 && used >= quota:
		return op.Full("the cluster is full%s: %s", NothingStored, quotaAdvice(used, quota))
	case free.belowFloors(1):
		return op.Full("the cluster is full%s: the leader's %s", NothingStored, diskAdvice(free))
	}
	return nil
}

// RefusalOfMore returns why there is no room for records of that many bytes, or nil if there is.
func RefusalOfMore(needed, used, quota int64, free Free) error {
	switch {
	case quota > 0 && used+needed >= quota:
		return op.Full("the records need about %s, and there is no room: %s", size(needed), quotaAdvice(used, quota))
	case free != Free{} && free.Bytes-needed < free.Floor:
		return op.Full("the records need about %s, and there is no room: the leader's %s", size(needed), diskAdvice(free))
	}
	return nil
}

func quotaAdvice(used, quota int64) string {
	return fmt.Sprintf("records take %s of a quota of %s; delete some, or raise it with `folkmoot policy set --quota SIZE`", size(used), size(quota))
}

func diskAdvice(free Free) string {
	return fmt.Sprintf("disk has %s free, and keeps the last %s (--min-free); free some space, or delete records and run `folkmoot store compact`", size(free.Bytes), size(free.Floor))
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Spares reports whether a row may add that many bytes to a full cluster.
func Spares(row *op.Row, bytes int64) bool {
	switch {
	case row.Syntax != nil:
		return !row.Syntax.Grows()
	case row.Internal:
		return true
	}
	governs := row.Human && row.Tier == tiers.Steward
	return (row.WhenFull || governs) && bytes <= sparedBytes
}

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
