package replicate

import (
	"slices"

	"github.com/hashicorp/raft"
)

const (
	logCacheBytes = 16 << 20
	// entryOverheadBytes is roughly what an empty entry costs.
	entryOverheadBytes = 128
)

// marker is what the log keeps in place of a snapshot: the Machine has durably applied every command
// up to Index, the last of which is Applied.
type marker struct {
	Index, Term uint64
	Applied     uint64
	Roster      roster
}

type entryInfo struct {
	term        uint64
	bytes       int64
	lastCommand uint64 // the newest command at or before this entry, or 0
	cached      *raft.Log
}

// logIndex is what is known of the log without reading the disk. It has no gaps.
type logIndex struct {
	marker  marker
	first   uint64
	entries []entryInfo
	rosters []roster

	cachedFrom  uint64 // nothing before this index is cached
	cachedBytes int64
	grownBytes  int64 // of the entries after the marker
}

// last is 0 for an empty log.
func (x *logIndex) last() uint64 {
	if len(x.entries) == 0 {
		return 0
	}
	return x.first + uint64(len(x.entries)) - 1
}

func (x *logIndex) at(index uint64) *entryInfo {
	if len(x.entries) == 0 || index < x.first || index > x.last() {
		return nil
	}
	return &x.entries[index-x.first]
}

func (x *logIndex) add(entry *raft.Log) {
	info := entryInfo{term: entry.Term, bytes: int64(len(entry.Data)) + entryOverheadBytes}
	info.cached = withData(entry, entry.Data)
	if len(x.entries) == 0 {
		x.first, x.cachedFrom = entry.Index, entry.Index
	} else {
		info.lastCommand = x.entries[len(x.entries)-1].lastCommand
	}
	if entry.Type == raft.LogCommand {
		info.lastCommand = entry.Index
	}
	if entry.Type == raft.LogConfiguration {
		x.rosters = append(x.rosters, rosterOf(entry.Index, raft.DecodeConfiguration(entry.Data)))
	}
	x.entries = append(x.entries, info)
	if entry.Index > x.marker.Index {
		x.grownBytes += info.bytes
	}
	x.cachedBytes += info.bytes
	// The newest stays however large it is, since Raft reads it for every idle append.
	for ; x.cachedBytes > logCacheBytes && x.cachedFrom < entry.Index; x.cachedFrom++ {
		oldest := x.at(x.cachedFrom)
		x.cachedBytes -= oldest.bytes
		oldest.cached = nil
	}
}

// remove drops a range that lies within the log and touches one of its ends.
func (x *logIndex) remove(from, to uint64) {
	x.entries = slices.Delete(x.entries, int(from-x.first), int(to-x.first)+1)
	x.rosters = slices.DeleteFunc(x.rosters, func(r roster) bool { return from <= r.Index && r.Index <= to })
	if from == x.first {
		x.first = to + 1
		x.cachedFrom = max(x.cachedFrom, x.first)
	} else {
		x.cachedFrom = min(x.cachedFrom, from)
	}
	x.recount()
}

func (x *logIndex) recount() {
	x.cachedBytes, x.grownBytes = 0, 0
	for i, info := range x.entries {
		if info.cached != nil {
			x.cachedBytes += info.bytes
		}
		if x.first+uint64(i) > x.marker.Index {
			x.grownBytes += info.bytes
		}
	}
}

func (x *logIndex) rosterAt(index uint64) roster {
	for _, r := range slices.Backward(x.rosters) {
		if r.Index <= index && r.Index > x.marker.Index {
			return r
		}
	}
	return x.marker.Roster
}

// matches reports whether the log is known to match a leader's up to an entry.
func (x *logIndex) matches(index, term uint64) bool {
	info := x.at(index)
	return info != nil && info.term == term
}

// newestWithin counts how many of the newest entries fit in a budget.
func (x *logIndex) newestWithin(bytes int64) (count uint64) {
	for _, info := range slices.Backward(x.entries) {
		if bytes -= info.bytes; bytes < 0 {
			break
		}
		count++
	}
	return count
}
