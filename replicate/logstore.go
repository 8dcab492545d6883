package replicate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/raft"
)

// logStore is Raft's log and stable store. After one failure it refuses every
// write, so a member that cannot trust its disk promises nothing more.
type logStore struct {
	logOptions
	disk      logDisk
	onFailure func(error)
	onRoster  func()
	onSynced  func(time.Duration) // may be nil
	overgrown signal
	witness   *witness
	writing   diskTimer

	failed      atomic.Bool
	lastCommand atomic.Uint64 // no command is newer, committed or not

	swapMu  sync.RWMutex // lets disk be read without writeMu; see reseal
	writeMu sync.Mutex   // held across the disk and the index
	mu      sync.RWMutex
	index   logIndex
	values  map[string][]byte
	// discardedTo is where the log ended when a leader's snapshot replaced it.
	discardedTo uint64
}

var errLogFailed = errors.New("the log has failed")

// openLog checks every entry, because Raft panics on one that it cannot read.
func openLog(o logOptions) (*logStore, error) {
	dir := o.dir
	if err := os.RemoveAll(filepath.Join(dir, logDraft)); err != nil {
		return nil, err
	}
	disk, err := openLogDisk(o, logFile)
	if err != nil {
		return nil, err
	}
	l := &logStore{logOptions: o, disk: disk, onFailure: func(error) {}, onRoster: func() {}, overgrown: newSignal()}
	l.store = disk.store()
	if l.witness, err = openWitness(dir); err != nil {
		return nil, errors.Join(err, disk.close())
	}
	if err = l.load(); err == nil {
		err = l.witness.check(l.promises())
	}
	if err != nil {
		return nil, errors.Join(damaged(dir, err), l.close())
	}
	if err := disk.sweep(); err != nil {
		return nil, errors.Join(err, l.close())
	}
	if cut := l.index.marker; l.index.first <= cut.Index && !l.index.matches(cut.Index, cut.Term) {
		// A crash came between a leader's snapshot and this.
		if err := l.remove(l.index.first, l.index.last()); err != nil {
			return nil, errors.Join(err, l.close())
		}
	}
	return l, nil
}

func (l *logStore) load() (err error) {
	if l.values, err = l.disk.readValues(); err != nil {
		return err
	}
	if encoded, found := l.values[markerKey]; found {
		if err := cbor.Unmarshal(encoded, &l.index.marker); err != nil {
			return err
		}
	}
	first, last, err := l.disk.bounds()
	if err != nil || last == 0 {
		return err
	}
	cut := l.index.marker
	if first > cut.Index+1 || first > last {
		return fmt.Errorf("the log lacks entry %d", cut.Index+1)
	}
	for index := first; index <= last; index++ {
		entry, err := l.disk.read(index)
		if err != nil {
			return err
		}
		l.index.add(entry)
	}
	l.lastCommand.Store(l.index.at(last).lastCommand)
	return nil
}

func (l *logStore) close() error { return errors.Join(l.witness.file.Close(), l.disk.close()) }

func (l *logStore) fail(err error) {
	l.failed.Store(true)
	l.onFailure(err)
}

func (l *logStore) write(bytes int64, change func() error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.failed.Load() {
		return errLogFailed
	}
	l.writing.begin(writePatience, bytes)
	defer l.writing.end()
	err := change()
	if err == nil {
		kept, now := l.witness.saw, l.promises()
		kept.End, kept.Term = now.End, now.Term
		err = l.witness.note(kept)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errBadPage):
		err = damaged(l.dir, err)
	default:
		err = fmt.Errorf("cannot write the log in %s: %w", l.dir, err)
	}
	l.fail(err)
	return err
}

// IsMonotonic tells Raft that the log may have no gaps. Entries left before a
// gap might never have been committed, and Raft would send them to others.
func (l *logStore) IsMonotonic() bool { return true }

func (l *logStore) FirstIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return min(l.index.first, l.index.last()), nil
}

func (l *logStore) LastIndex() (uint64, error) { return l.lastIndex(), nil }

func (l *logStore) GetLog(index uint64, out *raft.Log) error {
	entry, found := l.lookUp(index)
	if !found {
		return raft.ErrLogNotFound
	}
	if entry == nil {
		var err error
		l.swapMu.RLock()
		entry, err = l.disk.read(index)
		l.swapMu.RUnlock()
		if err != nil {
			if entry, err = l.readAgain(index); err != nil {
				return err
			}
		}
	}
	*out = *entry
	return nil
}

// blank is an entry that does nothing and conflicts with every real one.
func blank(index uint64) *raft.Log { return &raft.Log{Index: index, Type: raft.LogNoop} }

func (l *logStore) lookUp(index uint64) (cached *raft.Log, found bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if info := l.index.at(index); info != nil {
		return info.cached, true
	}
	// Raft goes on believing in the entries that a snapshot discarded, and
	// takes no new ones in their place until it has seen them conflict.
	if l.index.marker.Index < index && index <= l.discardedTo {
		return blank(index), true
	}
	return nil, false
}

// readAgain tells an entry that was just cut from a damaged one. For damage it
// stops the member and returns a blank, which is then neither applied nor
// sent; an error would make Raft panic.
func (l *logStore) readAgain(index uint64) (*raft.Log, error) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.index.at(index) == nil {
		return nil, raft.ErrLogNotFound
	}
	entry, err := l.disk.read(index)
	if err != nil {
		l.fail(damaged(l.dir, err))
		return blank(index), nil
	}
	return entry, nil
}

func (l *logStore) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *logStore) StoreLogs(entries []*raft.Log) error {
	var bytes int64
	for _, entry := range entries {
		bytes += int64(len(entry.Data))
	}
	return l.write(bytes, func() error {
		if last := max(l.index.last(), l.index.marker.Index); entries[0].Index != last+1 {
			return fmt.Errorf("entry %d does not follow entry %d", entries[0].Index, last)
		}
		started := time.Now()
		if err := l.disk.append(entries); err != nil {
			return err
		}
		if l.onSynced != nil {
			l.onSynced(time.Since(started))
		}
		l.mu.Lock()
		for _, entry := range entries {
			l.index.add(entry)
		}
		l.discardedTo = 0
		l.lastCommand.Store(l.index.at(l.index.last()).lastCommand)
		l.mu.Unlock()
		if slices.ContainsFunc(entries, func(e *raft.Log) bool { return e.Type == raft.LogConfiguration }) {
			l.onRoster()
		}
		if l.isOvergrown() {
			l.overgrown.raise()
		}
		return nil
	})
}

func (l *logStore) DeleteRange(from, to uint64) error {
	return l.write(0, func() error { return l.remove(from, to) })
}

func (l *logStore) remove(from, to uint64) error {
	from, to = max(from, l.index.first), min(to, l.index.last())
	if to == 0 || from > to {
		return nil
	}
	if to == l.index.last() && to > l.index.marker.Index {
		if err := l.witness.retract(l.index.marker.Index); err != nil {
			return err
		}
	}
	if err := survive(func() error { return l.disk.entries.DeleteRange(from, to) }); err != nil {
		return err
	}
	l.mu.Lock()
	l.index.remove(from, to)
	l.mu.Unlock()
	l.onRoster()
	return nil
}

// mark records a snapshot. One from a leader replaces the whole log.
func (l *logStore) mark(m marker, fromLeader bool) error {
	var stale error
	err := l.write(0, func() error {
		if m.Index < l.index.marker.Index {
			stale = errors.New("a newer snapshot exists")
			return nil
		}
		encoded, err := cbor.Marshal(m)
		if err != nil {
			return err
		}
		if err := l.setValue(markerKey, encoded); err != nil {
			return err
		}
		l.mu.Lock()
		l.index.marker = m
		l.index.recount()
		if fromLeader {
			l.discardedTo = max(l.discardedTo, l.index.last())
		}
		l.mu.Unlock()
		if !fromLeader {
			return nil
		}
		defer l.onRoster()
		return l.remove(l.index.first, l.index.last())
	})
	return errors.Join(err, stale)
}
