package ttlstore

import (
	"hash/maphash"
	"math/bits"
	"runtime"
	"sync/atomic"
)

const (
	leastShortcuts = 1 << 10
	// fillStep is how many names are entered before the store's lock is released.
	fillStep = 2048
)

// shortcuts is a hash table in front of the tree, which takes a cache miss at each comparison.
//
// Each name hashes to a pair of slots. A slot is empty, or has the newest record of one such name,
// and is updated before the state with that record is published. So a view can use a record that
// it finds there, unless the record is newer than the view. Otherwise it searches the tree.
type shortcuts struct {
	seed  maphash.Seed
	pairs [][2]atomic.Pointer[Record]

	bornAt uint64 // the Seq at which the table was made; filling it adds the older records
	filled bool   // guarded by Store.mu
}

// newShortcuts has one or two pairs for each record, and starts empty.
func newShortcuts(st *state) *shortcuts {
	size := max(1<<bits.Len(uint(names(st).Len())), leastShortcuts)
	return &shortcuts{seed: maphash.MakeSeed(), pairs: make([][2]atomic.Pointer[Record], size), bornAt: st.stamp.Seq}
}

func (s *shortcuts) fits(records int) bool {
	return records <= len(s.pairs) && (len(s.pairs) == leastShortcuts || records >= len(s.pairs)/8)
}

func (s *shortcuts) hash(name string) uint64 { return maphash.String(s.seed, name) }

func (s *shortcuts) pair(hash uint64) *[2]atomic.Pointer[Record] {
	return &s.pairs[hash&uint64(len(s.pairs)-1)]
}

// note updates the table when a record changes from was to now. seq is the Seq of the state before the change.
func (s *shortcuts) note(was, now *Record, seq uint64) {
	if now != nil && now.Version > seq {
		s.swap(now.Name, was, now)
	} else if was != nil {
		s.swap(was.Name, was, nil)
	}
}

// swap puts now in the place of was, or else in a free slot, or else in another record's.
func (s *shortcuts) swap(name string, was, now *Record) {
	pair := s.pair(s.hash(name))
	switch first, second := pair[0].Load(), pair[1].Load(); {
	case first == was:
		pair[0].Store(now)
	case second == was:
		pair[1].Store(now)
	case now == nil:
	case first == nil:
		pair[0].Store(now)
	default:
		pair[1].Store(now)
	}
}

func (s *Store) shortcutLoop() {
	for {
		select {
		case <-s.closing:
			return
		case <-s.refit:
			s.tendShortcuts()
		}
	}
}

// tendShortcuts keeps the table in proportion to the index. It fills a new one in steps, so that no write waits long.
func (s *Store) tendShortcuts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.state.Load(); !st.shortcuts.fits(names(st).Len()) {
		st = st.fork()
		st.shortcuts = newShortcuts(st)
		s.state.Store(st)
	}
	table := s.state.Load().shortcuts
	for next := ""; !table.filled && s.state.Load().shortcuts == table; {
		left := fillStep
		table.filled = true
		names(s.state.Load()).Ascend(next, func(name string, r *Record) bool {
			if left--; left < 0 {
				next, table.filled = name, false
			} else if r.Version < table.bornAt { // one at bornAt may be newer than a view of that Seq
				table.swap(name, r, r)
			}
			return table.filled
		})
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
	}
}

// changedNames is a Bloom filter of the names that a transaction has changed.
type changedNames [512]uint64

func (c *changedNames) add(hash uint64) { c[hash>>6%512] |= 1 << (hash % 64) }

func (c *changedNames) has(hash uint64) bool { return c != nil && c[hash>>6%512]&(1<<(hash%64)) != 0 }

// find takes the shortcut unless the view's own transaction may have changed the name.
func (v *View) find(name string) (*Record, bool) {
	if r := v.latest; r != nil && r.Name == name {
		return r, true
	}
	s := v.state.shortcuts
	if hash := s.hash(name); !v.changed.has(hash) {
		pair := s.pair(hash)
		for i := range pair {
			if r := pair[i].Load(); r != nil && r.Name == name && r.Version <= v.state.stamp.Seq {
				return r, true
			}
		}
	}
	return names(v.state).Get(name)
}
