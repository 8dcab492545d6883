package ttlstore

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"
)

// Record is what the index knows of a name without reading its value.
type Record struct {
	Name    string
	Tag     uint64  // the caller's own, such as a type
	Version uint64  // the Seq of the last change
	Expires int64   // zero for never
	Size    int     // of the value
	Header  *Header // nil for most

	// id names the value on disk and in the cache. No id is ever used for other
	// bytes, so a cached value cannot be stale.
	id        uint64
	valueHash uint64
}

// kept returns a copy for the index. A short name shares its allocation, which saves
// each lookup a cache miss, and halves the objects that the collector must mark.
func (r Record) kept() *Record {
	type withName struct {
		Record
		name [24]byte
	}
	if len(r.Name) > len(withName{}.name) || r.Header != nil { // index entries would keep the whole allocation alive
		return new(r)
	}
	both := &withName{Record: r}
	both.Name = unsafe.String(&both.name[0], copy(both.name[:], r.Name))
	return &both.Record
}

// digest is the record's share of the checksum, which is a sum so that the
// order of changes does not matter. It leaves out id, which replicas do not share.
func (r *Record) digest() uint64 {
	var fields [40]byte
	for i, n := range [...]uint64{xxhash.Sum64String(r.Name), r.Tag, r.Version, uint64(r.Expires), r.valueHash + r.Header.digest()} {
		binary.LittleEndian.PutUint64(fields[8*i:], n)
	}
	return xxhash.Sum64(fields[:])
}

// block is an unwritten change to the journal. Nil data is a deletion.
type block struct {
	data    []byte
	version uint64
}

// state is the whole store at one stamp. Once published it never changes;
// its trees are shared with later states by copy-on-write.
type state struct {
	stamp     Stamp
	edition   uint64 // differs between any two indexes that one store has had
	names     opaque
	deadlines opaque
	entries   opaque  // the secondary index
	touched   []Touch // see View.Touched
	checksum  uint64
	bytes     int64 // see View.Bytes
	shortcuts *shortcuts
	forking   *sync.Mutex // copying a tree writes to the original

	// What the file lacks. Ids are consecutive, so values[i] has id firstID+i.
	firstID uint64
	values  [][]byte
	blocks  opaque

	file   *file
	fileTx int // the oldest bbolt transaction that holds all the rest
}

// opaque hides a generic type. Go compiles all its methods again in each package that can reach
// it through a field, a signature or an inlined call, and for these trees that doubled the build.
type opaque any

func names(st *state) *btree.Map[string, *Record] { return st.names.(*btree.Map[string, *Record]) }
func deadlines(st *state) *btree.BTreeG[*Record]  { return st.deadlines.(*btree.BTreeG[*Record]) }
func blocks(st *state) *btree.Map[uint64, block]  { return st.blocks.(*btree.Map[uint64, block]) }

// degree is small because each batch copies the nodes that it touches.
const degree = 12

func newState(f *file, firstID uint64) *state {
	return &state{
		names: btree.NewMap[string, *Record](degree),
		deadlines: btree.NewBTreeGOptions(func(a, b *Record) bool {
			return a.Deadline() < b.Deadline() || a.Deadline() == b.Deadline() && a.Name < b.Name
		}, btree.Options{Degree: degree, NoLocks: true}),
		entries: btree.NewBTreeGOptions((*Entry).before, btree.Options{Degree: degree, NoLocks: true}),
		blocks:  btree.NewMap[uint64, block](degree),
		forking: new(sync.Mutex),
		firstID: firstID,
		file:    f,
	}
}

// fork returns a copy to change.
func (st *state) fork() *state {
	st.forking.Lock()
	defer st.forking.Unlock()
	next := *st
	next.names, next.deadlines, next.blocks = names(st).Copy(), deadlines(st).Copy(), blocks(st).Copy()
	next.entries = entries(st).Copy()
	return &next
}

func (st *state) nextID() uint64 { return st.firstID + uint64(len(st.values)) }

// keep holds a value until it is written. Earlier states share the slice but
// never look past their own length.
func (st *state) keep(value []byte) (id uint64) {
	st.values = append(st.values, value)
	return st.nextID() - 1
}

// apply makes one change, and returns the record that went and the one that came.
func (st *state) apply(c change, version uint64, keep func([]byte) uint64) (was, now *Record) {
	switch c.kind {
	case putRecord, putWithHeader:
		r := Record{
			Name: c.name, Tag: c.tag, Version: version, Expires: c.expires,
			Size: len(c.value), id: keep(c.value), valueHash: xxhash.Sum64(c.value),
		}
		if c.kind == putWithHeader {
			r.Header = (&decoder{rest: c.header}).header()
		}
		now = r.kept()
	case amendRecord, clearDue:
		current, ok := names(st).Get(c.name)
		if !ok {
			return nil, nil
		}
		amended := *current
		amended.Version = version
		if c.kind == amendRecord {
			amended.Tag, amended.Expires = c.tag, c.expires
		} else if h := current.Header; h != nil {
			amended.Header = &Header{Keys: h.Keys, Data: h.Data}
		}
		now = amended.kept()
	case deleteRecord:
	case putBlock, deleteBlock:
		if len(c.value) == 0 {
			c.value = nil
		}
		blocks(st).Set(c.tag, block{data: c.value, version: version})
		return nil, nil
	}
	return st.replace(c.name, now), now
}

// replace puts now, or nothing, under name and returns what was there.
func (st *state) replace(name string, now *Record) (was *Record) {
	if now == nil {
		was, _ = names(st).Delete(name)
	} else {
		was, _ = names(st).Set(now.Name, now)
	}
	if was != nil {
		st.checksum -= was.digest()
		st.bytes -= was.footprint()
		if was.Deadline() != 0 {
			deadlines(st).Delete(was)
		}
	}
	if now != nil {
		st.checksum += now.digest()
		st.bytes += now.footprint()
		if now.Deadline() != 0 {
			deadlines(st).Set(now)
		}
	}
	st.reindex(was, now)
	return was
}
