package ttlstore

import (
	"strings"
	"sync/atomic"
	"unsafe"
)

// slot is a name's place in the index, from when the name is put until it is deleted.
//
// The tree and the hash table point to slots, so an overwrite changes neither: it only
// adds a version to the slot's chain. Each view reads the newest version that is not
// after its own Seq. The chain keeps an older version only while a view can see it.
type slot struct {
	newest atomic.Pointer[version] // nil until the transaction that made the slot is applied
}

// version is one of a slot's records.
type version struct {
	Record
	older  atomic.Pointer[version]
	cached atomic.Pointer[byte] // the first byte of its value, while that is in the cache
}

// newSlot also returns a copy of name. A short one shares the slot's allocation, which
// saves each lookup a cache miss, and the collector an object.
func newSlot(name string) (*slot, string) {
	switch {
	case len(name) <= 24:
		both := new(struct {
			slot
			name [24]byte
		})
		return &both.slot, unsafe.String(&both.name[0], copy(both.name[:], name))
	case len(name) <= 40:
		both := new(struct {
			slot
			name [40]byte
		})
		return &both.slot, unsafe.String(&both.name[0], copy(both.name[:], name))
	}
	return new(slot), strings.Clone(name)
}

func (s *slot) name() string { return s.newest.Load().Name }

// at returns the record that a view at seq sees, or nil if the slot is newer than that.
func (s *slot) at(seq uint64) *Record {
	for v := s.newest.Load(); v != nil; v = v.older.Load() {
		if v.Version <= seq {
			return &v.Record
		}
	}
	return nil
}

// push makes v the newest version. It returns the version of an earlier Seq that this has just hidden, or nil.
func (s *slot) push(v *version) (hidden *version) {
	switch last := s.newest.Load(); {
	case last == nil:
	case last.Version == v.Version: // no view has seen it
		v.older.Store(last.older.Load())
	default:
		v.older.Store(last)
		hidden = last
	}
	s.newest.Store(v)
	return hidden
}

// unlink takes an older version out of the chain. It leaves that version's own link, for a view that is passing through.
func (s *slot) unlink(old *version) {
	v := s.newest.Load()
	for v.older.Load() != old {
		v = v.older.Load()
	}
	v.older.Store(old.older.Load())
}

// pin counts the open views of one Seq.
type pin struct {
	seq   uint64
	views atomic.Int64
	// keeps has the replaced versions for which this is the newest pin that can see them. Store.mu guards it.
	keeps []replaced
}

type replaced struct {
	slot    *slot
	version *version
}

// trim drops the pins of earlier states that have no view, and unlinks the versions that no view can see any more.
// It needs mu. A pin that it drops stays unused, since View checks after pinning that the state is still current.
func (s *Store) trim() {
	open := s.pins[:0]
	for _, p := range s.pins {
		if p.views.Load() > 0 {
			open = append(open, p)
			continue
		}
		for _, r := range p.keeps {
			if n := len(open); n > 0 && r.version.Version <= open[n-1].seq {
				open[n-1].keeps = append(open[n-1].keeps, r)
			} else {
				r.slot.unlink(r.version)
			}
		}
		clear(p.keeps)
		s.spareKeeps, p.keeps = p.keeps[:0], nil
	}
	clear(s.pins[len(open):])
	s.pins = open
}
