// Package quota says when a cluster is full, and which writes go on even then.
package quota

import (
	"fmt"

	"github.com/dustin/go-humanize"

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
	return fmt.Sprintf("disk has %s free, and keeps the last %s (--min-free); free some space, or delete records", size(free.Bytes), size(free.Floor))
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
