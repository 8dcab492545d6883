package ttlstore

import (
	"errors"
	"iter"
	"math"
	"sort"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"folkmoot/ttlstore/bolttx"
)

// View is one state of the store, unaffected by later changes. It is for one
// goroutine, and must be closed.
type View struct {
	store  *Store
	state  *state // in a Tx, a copy of base whose trees have its changes
	base   *state
	disk   diskView
	reader *valueReader

	now     int64
	cutoff  int64 // records that expire at or before it are absent
	overdue bool

	buffers // only a Tx uses them

	// found is the last record that was found or made, since a name is often looked up twice running.
	found struct {
		slot   *slot
		record *Record
	}

	loops     int // open on state's own trees
	cacheHits uint64
}

// View pins the current state. Expiry is judged by that state's own time, so
// that replicas agree; now serves only [View.Overdue].
func (s *Store) View(now int64) (*View, error) {
	for {
		before := s.state.Load()
		f := before.file
		disk, err := f.beginView()
		if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
			s.mu.Lock() // a restore holds it while it swaps files
			swapped := s.state.Load().file != f
			s.mu.Unlock()
			if swapped {
				continue
			}
			return nil, ErrClosed
		}
		if err != nil {
			s.fail(err) // no other view could begin either
			return nil, err
		}
		// The state is taken second, so the file cannot be ahead of it. If a
		// checkpoint ended in between, the file may lack what the state has let go.
		st := s.state.Load()
		if st.pin.views.Add(1); st.file == f && st.fileTx <= disk.ID() && s.state.Load().pin == st.pin {
			return &View{store: s, state: st, base: st, disk: disk, now: now, cutoff: st.stamp.Time}, nil
		}
		st.pin.views.Add(-1)
		rolledBack := disk.ID() < before.fileTx
		if disk.end(); rolledBack {
			s.fail(errRolledBack)
			return nil, errRolledBack
		}
	}
}

// diskView is a bbolt transaction that is counted among its file's readers.
type diskView struct {
	*bolt.Tx
	counted *atomic.Int64
}

func (f *file) beginView() (diskView, error) {
	disk := diskView{counted: f.readers.enter()}
	err := guardPages(func() (err error) {
		disk.Tx, err = bolttx.Begin(f.db, false)
		return err
	})
	if err != nil {
		disk.counted.Add(-1)
	}
	return disk, err
}

// end reports false if it has been called before.
func (disk diskView) end() (ended bool) {
	if ended = disk.Rollback() == nil; ended {
		disk.counted.Add(-1)
	}
	return ended
}

// Close releases the view. Records and values that it returned stay valid.
func (v *View) Close() {
	if v.disk.end() {
		v.base.pin.views.Add(-1)
		v.store.cache.hits.Add(v.cacheHits)
	}
}

// Stamp returns the stamp of the applied state that the view rests on.
func (v *View) Stamp() Stamp { return v.state.stamp }

// Checksum is the same for any two stores that hold the same records.
func (v *View) Checksum() uint64 { return v.state.checksum }

// Overdue reports whether the view has met a record that expires or is due after the
// applied time but not after now. What was read then depends on a time that
// has not been applied yet.
func (v *View) Overdue() bool { return v.overdue }

func (v *View) live(r *Record) bool {
	deadline := r.Deadline()
	if deadline == 0 {
		return true
	}
	if applied := v.state.stamp.Time; applied < deadline && deadline <= v.now || applied < r.Expires && r.Expires <= v.now {
		v.overdue = true
	}
	return r.Expires == 0 || r.Expires > v.cutoff
}

// Get returns the live record under name.
func (v *View) Get(name string) (Record, bool) {
	if _, r := v.find(name); r != nil && v.live(r) {
		return *r, true
	}
	return Record{}, false
}

// Lapsed returns the record under name if it has expired but is not yet deleted.
func (v *View) Lapsed(name string) (Record, bool) {
	if _, r := v.find(name); r != nil && !v.live(r) {
		return *r, true
	}
	return Record{}, false
}

// Value returns the value of a record from this view. The caller must not modify it.
func (v *View) Value(r Record) ([]byte, error) { return v.value(&r, true) }

// ValueOnce is Value for one that is unlikely to be read again soon, so it is not offered to the cache.
func (v *View) ValueOnce(r Record) ([]byte, error) { return v.value(&r, false) }

func (v *View) value(r *Record, offer bool) ([]byte, error) {
	if r.Size == 0 {
		return []byte{}, nil
	}
	if value, ok := v.unwritten(r.id); ok {
		return value, nil
	}
	if value := v.store.cache.get(r); value != nil {
		v.cacheHits++
		return value, nil
	}
	value, err := v.written(r.id)
	if err == nil && offer {
		v.store.cache.offer(r, value)
	}
	return value, err
}

func (v *View) unwritten(id uint64) ([]byte, bool) {
	switch st := v.state; {
	case id >= st.nextID():
		return v.fresh[id-st.nextID()], true
	case id >= st.firstID:
		return st.values[id-st.firstID], true
	}
	return nil, false
}

// Ascend yields the live records with from <= name < to, in order. Changes
// made during the loop do not affect it.
func (v *View) Ascend(from, to string) iter.Seq[Record] {
	return func(yield func(Record) bool) { v.ascend(from, to, yield) }
}

//go:noinline
func (v *View) ascend(from, to string, yield func(Record) bool) {
	v.scan(from, func(r *Record) bool { return r.Name < to && (!v.live(r) || yield(*r)) })
}

// Descend yields what Ascend does, in reverse.
func (v *View) Descend(from, to string) iter.Seq[Record] {
	return func(yield func(Record) bool) { v.descend(from, to, yield) }
}

//go:noinline
func (v *View) descend(from, to string, yield func(Record) bool) {
	defer v.endLoop(v.beginLoop())
	steps := len(v.steps)
	names(v.state).Descend(to, func(name string, s *slot) bool {
		r := v.recordIn(s, name, steps)
		return name >= from && (name == to || r == nil || !v.live(r) || yield(*r))
	})
}

// Expiring yields the records whose [Record.Deadline] is after the given time,
// soonest first, whether or not it has passed.
func (v *View) Expiring(after int64) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if after < math.MaxInt64 {
			defer v.endLoop(v.beginLoop())
			deadlines(v.state).Ascend(&Record{Expires: after + 1}, func(r *Record) bool { return yield(*r) })
		}
	}
}

func (v *View) beginLoop() *state {
	v.loops++
	return v.state
}

func (v *View) endLoop(began *state) {
	if v.state == began {
		v.loops--
	}
}

// Count returns the number of live records with from <= name < to, without visiting them.
// It visits the lapsed ones only if the range has part of a family that has any.
func (v *View) Count(from, to string) int {
	lapsed, tallied := v.state.tallies.lapsedIn(from, to)
	n := max(v.Rank(to)-v.Rank(from), 0) - lapsed
	v.eachDue(tallied, func(r *Record) {
		if from <= r.Name && r.Name < to && !v.live(r) {
			n--
		}
	})
	return n
}

// Meet makes [View.Overdue] true if a record with from <= name < to has a deadline after the applied
// time but not after now. It does not visit those that were due by the applied time, which may be many.
func (v *View) Meet(from, to string) {
	for r := range v.Expiring(v.state.stamp.Time) {
		if v.overdue || r.Deadline() > v.now {
			return
		}
		v.overdue = from <= r.Name && r.Name < to
	}
}

// MeetDeadline is Meet for a deadline that no record has as its own.
func (v *View) MeetDeadline(at int64) { v.live(&Record{Expires: at}) }

// eachDue visits the records whose deadline has passed, but for those that the tallies count as passed if skipTallied is set.
func (v *View) eachDue(skipTallied bool, visit func(*Record)) {
	each := func(r *Record) bool {
		if r.Deadline() > max(v.now, v.cutoff) {
			return false
		}
		visit(r)
		return true
	}
	if applied := v.state.stamp.Time; !skipTallied {
		deadlines(v.state).Scan(each)
	} else if applied < max(v.now, v.cutoff) {
		deadlines(v.state).Ascend(&Record{Expires: applied + 1}, each)
	}
}

// First returns the first record whose name is at least from, even if it has lapsed.
func (v *View) First(from string) (first Record, found bool) {
	v.scan(from, func(r *Record) bool {
		first, found = *r, true
		return false
	})
	return first, found
}

// Rank returns how many records sort before name, lapsed ones included.
func (v *View) Rank(name string) int {
	return sort.Search(names(v.state).Len(), func(i int) bool {
		at, _, _ := names(v.state).GetAt(i)
		return at >= name
	})
}

// At returns the record that has the given Rank, even if it has lapsed.
func (v *View) At(rank int) (Record, bool) {
	if name, s, ok := names(v.state).GetAt(rank); ok {
		return *v.recordIn(s, name, len(v.steps)), true
	}
	return Record{}, false
}
