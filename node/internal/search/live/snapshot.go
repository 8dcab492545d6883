package live

import (
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

const (
	// MaxUnindexed is the most records that a search in a transaction or a script reads because its index lacks them.
	MaxUnindexed = 10_000
	// historyKept is how many of its latest reads, at least, a replica remembers.
	historyKept = 4096
)

// history is what a replica has read lately, so that a search of an earlier state can tell where the index is ahead of it.
type history struct {
	reads []historicRead // in order of seq
	// horizon is the earliest state for which reads is complete.
	horizon uint64
}

type historicRead struct {
	ref table.Ref
	seq uint64 // of the state that it read, or of a later one
}

func (h *history) latest() uint64 {
	if len(h.reads) == 0 {
		return h.horizon
	}
	return h.reads[len(h.reads)-1].seq
}

func (h *history) add(ref table.Ref, seq uint64) {
	if h.reads = append(h.reads, historicRead{ref, max(seq, h.latest())}); len(h.reads) == 2*historyKept {
		h.horizon, h.reads = h.reads[historyKept-1].seq, slices.Clone(h.reads[historyKept:])
	}
}

// restart forgets all that was read, up to a state.
func (h *history) restart(seq uint64) { *h = history{horizon: max(seq, h.latest())} }

// remember comes before the record is put. It keeps no name that an erasure is removing.
func (r *replica) remember(tx *op.Tx, ref table.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.erasing {
		r.history.restart(tx.Seq())
	} else if r.source.exact {
		r.history.add(ref, tx.Seq())
	}
}

// readAfter returns the records that the index may have in a later state than this, if that is still known.
func (r *replica) readAfter(seq uint64) (refs []table.Ref, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reads := r.history.reads
	for _, read := range reads[sort.Search(len(reads), func(i int) bool { return reads[i].seq > seq }):] {
		refs = append(refs, read.ref)
	}
	return refs, seq >= r.history.horizon
}

// Inspect calls look with the index exactly as tx sees the store, its own writes included.
// Verdicts are kept, so readable may depend only on its arguments and on the caller's table.Basis.
// If it must wait for the index, it ends the handler, which is run again.
func (d Definition) Inspect(tx *op.Tx, readable search.Readable, look func(*search.Snapshot)) {
	f := followers.Of(tx.Member())
	noted := f.awaitNoted(tx.Seq())
	r := f.defined.Load().byID[d.ID]
	if noted && r != nil && r.built.Load() && d.inspectReplica(tx, r, readable, look) {
		return
	}
	most := stepRecords
	if tx.Nested {
		most = MaxUnindexed
	}
	all, few := atMost(d.all(tx), most)
	if !few {
		f.await(tx, r)
	}
	s := search.NewIndex(search.English).Snapshot(readable, nil)
	defer s.Close()
	d.replace(tx, s, all)
	look(s)
}

func (d Definition) inspectReplica(tx *op.Tx, r *replica, readable search.Readable, look func(*search.Snapshot)) (done bool) {
	most := math.MaxInt - 1
	if tx.InBatch() {
		most = MaxUnindexed
	}
	differing, due := d.changed(tx.Pending()), r.due(tx, most+1, "")
	if len(due) > most {
		return false
	}
	// What the batch has changed may yet be undone, so it goes only into the snapshot.
	r.refresh(tx.AsServer(), slices.DeleteFunc(due, func(ref table.Ref) bool { return differing[ref] }))

	var sight *search.Sight
	if readable != nil {
		if kept := r.sights.of(tx); kept != nil {
			sight = &kept.Sight
		}
	}
	s := r.Snapshot(readable, sight)
	defer s.Close()
	ahead, known := r.readAfter(tx.Seq())
	if !known {
		return false
	}
	for _, ref := range append(ahead, s.Expired(int64(tx.Now()))...) {
		differing[ref] = true
	}
	d.replace(tx, s, slices.Collect(maps.Keys(differing)))
	look(s)
	return true
}

func (d Definition) replace(tx *op.Tx, s *search.Snapshot, refs []table.Ref) {
	for _, ref := range refs {
		s.Replace(ref, d.Read(tx.AsServer(), ref)...)
	}
}

// awaitNoted reports whether the follower has been told of the entry with this sequence number.
// The store shows an entry just before that, so the wait is rare and short.
func (f *follower) awaitNoted(seq uint64) bool {
	const pause, patience = 50 * time.Microsecond, 100 * time.Millisecond
	for began := time.Now(); f.noted.Load() < seq; time.Sleep(pause) {
		if time.Since(began) > patience {
			return false
		}
	}
	return true
}
