package replicate

import (
	"fmt"
	"math"
)

// maxGrownEntries bounds how many entries a restart replays.
const maxGrownEntries = 1 << 16

func (l *logStore) lastIndex() uint64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.last()
}

func (l *logStore) newestMarker() marker {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.marker
}

func (l *logStore) latestRoster() roster { return l.rosterAt(math.MaxUint64) }

// rosterAt gives the roster in force at index, or at the marker if that is later.
func (l *logStore) rosterAt(index uint64) roster {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.rosterAt(index)
}

// commandAt gives the newest command at or before a committed index.
func (l *logStore) commandAt(index uint64) uint64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if info := l.index.at(index); info != nil {
		return max(info.lastCommand, l.index.marker.Applied)
	}
	return l.index.marker.Applied
}

// covers reports whether a leader's snapshot at this entry would add nothing.
func (l *logStore) covers(index, term uint64) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return index <= l.index.marker.Index || l.index.matches(index, term)
}

// describe gives the marker for a Machine whose last command is applied.
func (l *logStore) describe(applied uint64) (marker, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if applied <= l.index.marker.Index {
		return l.index.marker, nil
	}
	info := l.index.at(applied)
	if info == nil {
		return marker{}, fmt.Errorf("the log has not reached entry %d", applied)
	}
	return marker{Index: applied, Term: info.term, Applied: applied, Roster: l.index.rosterAt(applied)}, nil
}

func (l *logStore) isOvergrown() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.grownBytes >= l.limitBytes || l.index.last() >= l.index.marker.Index+maxGrownEntries
}

func (l *logStore) grownBytes() int64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.grownBytes
}

func (l *logStore) newestWithin(bytes int64) uint64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.index.newestWithin(bytes)
}
