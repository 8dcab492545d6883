package ttlstore

import (
	"sync"

	"github.com/tidwall/btree"
)

// block is an unwritten change to the journal. Nil data is a deletion.
type block struct {
	data    []byte
	version uint64
}

// state is the whole store at one stamp. What it shows never changes once it is published:
// it shares its trees with later states by copy-on-write, and its slots by their versions.
type state struct {
	stamp     Stamp
	edition   uint64 // differs between any two indexes that one store has had
	names     opaque
	deadlines opaque
	tallies   tallies
	entries   opaque  // the secondary index
	touched   []Touch // see View.Touched
	checksum  uint64
	bytes     int64 // see View.Bytes
	slots     *hashTable
	pin       *pin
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

func names(st *state) *btree.Map[string, *slot]  { return st.names.(*btree.Map[string, *slot]) }
func deadlines(st *state) *btree.BTreeG[*Record] { return st.deadlines.(*btree.BTreeG[*Record]) }
func blocks(st *state) *btree.Map[uint64, block] { return st.blocks.(*btree.Map[uint64, block]) }

// degree is small because each batch copies the nodes that it touches.
const degree = 12

func newState(f *file, firstID uint64) *state {
	return &state{
		names: btree.NewMap[string, *slot](degree),
		deadlines: btree.NewBTreeGOptions(func(a, b *Record) bool {
			return a.Deadline() < b.Deadline() || a.Deadline() == b.Deadline() && a.Name < b.Name
		}, btree.Options{Degree: degree, NoLocks: true}),
		entries: btree.NewBTreeGOptions((*Entry).before, btree.Options{Degree: degree, NoLocks: true}),
		blocks:  btree.NewMap[uint64, block](degree),
		slots:   newHashTable(),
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
	next.entries, next.tallies.own = entries(st).Copy(), false
	return &next
}

func (st *state) nextID() uint64 { return st.firstID + uint64(len(st.values)) }

// add enters a record in a state that is being loaded, and reports whether its name is new.
func (st *state) add(r Record) (isNew bool) {
	added := slotOf(r)
	if isNew = st.order(added.name(), added); isNew {
		st.enter(added)
	}
	return isNew
}

// slotOf makes a slot that has one version. It copies the name.
func slotOf(r Record) *slot {
	v := &version{Record: r}
	made, name := newSlot(r.Name)
	v.Name, v.holder = name, v
	made.newest.Store(v)
	return made
}

// order is the part of add that changes the tree of names. It is fastest for slots that come in order of name.
func (st *state) order(name string, added *slot) (isNew bool) {
	_, repeated := names(st).Load(name, added)
	return !repeated
}

// enter is the rest of add. It may run while another goroutine calls order.
func (st *state) enter(added *slot) {
	st.slots.add(added)
	st.account(nil, &added.newest.Load().Record)
}

// account keeps all but the tree of names in step when a record changes from was to now. Either may be nil.
func (st *state) account(was, now *Record) {
	if was != nil {
		st.checksum -= was.digest()
		st.bytes -= was.footprint()
		// Set replaces a record that has the same deadline.
		if was.Deadline() != 0 && (now == nil || now.Deadline() != was.Deadline()) {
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
	st.tallies.count(now, +1)
	st.tallies.count(was, -1)
	if was.Keys() != nil || now.Keys() != nil {
		st.reindex(was, now)
	}
}
