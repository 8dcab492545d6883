package live

import (
	"cmp"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// stepRecords is the most records that are read in the log's time or the leader's, and by the worker in one view of the store.
const stepRecords = 256

// replica is a member's index of one source, with what it has yet to read.
type replica struct {
	*search.Index
	source *Source

	sights    sights
	audiences *audienceLog // the member's

	// Until built is set, only the worker writes to the index. It reads unread, which it lists first.
	built  atomic.Bool
	unread []table.Ref

	writing sync.Mutex // held while a record is read and put, so that no older version can follow a newer

	restUntil time.Time   // the worker's own
	awaited   atomic.Bool // a call waits for it

	mu       sync.Mutex
	pending  map[string]map[string]changes // by table, and then by key
	notedAt  time.Time
	notedSeq uint64
	erasing  bool // an erasure has changed a record since nothing was pending
	history  history
}

// changes are the sequence numbers of the first and the last entry that changed a record since it was read.
type changes struct{ first, last uint64 }

// newReplica builds a small index at once, and leaves any other to the worker.
func newReplica(tx *op.Tx, s *Source, audiences *audienceLog) *replica {
	r := &replica{Index: search.NewIndex(languageOf(tx)), source: s, pending: map[string]map[string]changes{}}
	r.sights.kept, r.audiences = map[string]*sight{}, audiences
	most := stepRecords
	if s.exact { // its records may be large, and a search can read a few of them by itself
		most = 0
	}
	if all, few := atMost(s.All(tx), most); few {
		r.read(tx, all)
		r.finishBuild(tx)
	}
	return r
}

// atMost returns all the records, unless there are too many.
func atMost(records iter.Seq[table.Ref], most int) (all []table.Ref, few bool) {
	for ref := range records {
		if all = append(all, ref); len(all) > most {
			return nil, false
		}
	}
	return all, true
}

func (r *replica) finishBuild(tx *op.Tx) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.restart(tx.Seq())
	r.built.Store(true)
}

func (r *replica) read(tx *op.Tx, refs []table.Ref) {
	var a search.Analyzer
	for _, ref := range refs {
		r.Put(&a, ref, r.source.Read(tx, ref)...)
	}
}

// note reports whether the entry changed any of the source's records.
func (r *replica) note(tx *op.Tx, effects op.Effects) (noted bool) {
	for ref := range r.source.Changed(effects) {
		r.noteRecord(tx, ref)
		noted = true
	}
	return noted
}

func (r *replica) noteRecord(tx *op.Tx, ref table.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.notedSeq != tx.Seq() {
		r.notedSeq, r.notedAt = tx.Seq(), time.Now()
		r.erasing = r.erasing && len(r.pending) > 0 || len(table.Restricted(tx).Erasing) > 0
	}
	keys := r.pending[ref.Table]
	if keys == nil {
		keys = map[string]changes{}
		r.pending[ref.Table] = keys
	}
	keys[ref.Key] = changes{cmp.Or(keys[ref.Key].first, tx.Seq()), tx.Seq()}
}

// due returns at most so many of the records that changed, by the state that tx reads, since they were read.
// If a table is named, they are only of that.
func (r *replica) due(tx *op.Tx, most int, only string) (refs []table.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, keys := range r.pending {
		for key, c := range keys {
			if len(refs) == most || only != "" && only != name {
				break
			}
			if c.first <= tx.Seq() {
				refs = append(refs, table.Ref{Table: name, Key: key})
			}
		}
	}
	return refs
}

// refresh reads records that were due. tx must be the server's, and show them as they are committed.
func (r *replica) refresh(tx *op.Tx, refs []table.Ref) {
	var a search.Analyzer
	for _, ref := range refs {
		r.refreshOne(tx, &a, ref)
	}
}

func (r *replica) refreshOne(tx *op.Tx, a *search.Analyzer, ref table.Ref) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	c, pending := r.pending[ref.Table][ref.Key]
	r.mu.Unlock()
	if !pending || c.first > tx.Seq() { // another goroutine has read it meanwhile
		return
	}
	r.remember(tx, ref)
	r.Put(a, ref, r.source.Read(tx, ref)...)

	r.mu.Lock()
	defer r.mu.Unlock()
	keys := r.pending[ref.Table]
	if c = keys[ref.Key]; c.last > tx.Seq() {
		keys[ref.Key] = changes{tx.Seq() + 1, c.last}
	} else if delete(keys, ref.Key); len(keys) == 0 {
		delete(r.pending, ref.Table) // a map never shrinks
	}
}
