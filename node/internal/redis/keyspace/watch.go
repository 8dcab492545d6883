package keyspace

import (
	"encoding/binary"
	"hash/maphash"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
)

// mark is how a key stood when WATCH ran. It means the same on every member.
type mark struct {
	Seq, DatabaseID uint64
	Existed         bool
}

// AppendMark appends what AnyChanged needs to know of the key. Every mark has the same length.
func (k *Key) AppendMark(dst []byte) []byte {
	dst, _ = binary.Append(dst, binary.BigEndian, mark{k.db.tx.Seq(), k.db.id, k.Exists()}) // its size is fixed
	return dst
}

// AnyChanged reports whether a watched key has changed since its mark, or may have.
func AnyChanged(tx *op.Tx, watches []redisproto.Watch) bool {
	// A key that was absent, and is now, may have come and gone. These are its paths.
	absent := map[string]uint64{}
	for _, w := range watches {
		var was mark
		if _, err := binary.Decode(w.Mark, binary.BigEndian, &was); err != nil {
			return true
		}
		db := Numbered(tx, w.DB)
		name := string(w.Key)
		path := db.prefix + name
		r, exists := keys.Get(tx, path)
		if !db.mayOpen(name, tag(r.Tag)) { // any longer, so the answer must not depend on the key
			return true
		}
		if !was.Existed {
			absent[path], absent[varint(was.DatabaseID)+name] = was.Seq, was.Seq
			continue
		}
		database, _ := databaseIDs.Get(tx, varint(uint64(w.DB))) // written by a flush or a swap
		if !exists || max(r.Version, database.Version) > was.Seq || hasLapsedFields(tx, r) {
			return true
		}
	}
	return len(absent) > 0 && anyAppeared(tx, absent)
}

// anyAppeared reports whether a path has held a key since the sequence given for it.
func anyAppeared(tx *op.Tx, absent map[string]uint64) bool {
	recent := Deletions.Of(tx.Member())
	for path, seq := range absent {
		_, exists := keys.Get(tx, path)
		if lapsed, _ := keys.Lapsed(tx, path); exists || lapsed.Version > seq || recent.since(path, seq) {
			return true
		}
	}
	for path := range keys.Deleted(tx.Pending()) {
		if _, watched := absent[path]; watched {
			return true
		}
	}
	return false
}

// deletionsKept is how many deleted keys, at least, a member remembers.
const deletionsKept = 1 << 17

// deletions observes when keys were last deleted, which their records can no longer tell.
type deletions struct {
	seed maphash.Seed

	mu            sync.Mutex
	recent, older map[uint64]uint64 // a sequence, by the hash of a path
	olderUntil    uint64
	horizon       uint64 // deletions up to this sequence may have been forgotten
}

// Deletions is the observer that WATCH relies on.
var Deletions = op.PerMember[deletions]{New: func() *deletions { return &deletions{seed: maphash.MakeSeed()} }}

func (d *deletions) Rebuild(tx *op.Tx) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recent, d.older, d.olderUntil, d.horizon = map[uint64]uint64{}, nil, tx.Seq(), tx.Seq()
}

func (d *deletions) Applied(tx *op.Tx, effects op.Effects) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for path := range keys.Deleted(effects) {
		if len(d.recent) == deletionsKept {
			d.recent, d.older = map[uint64]uint64{}, d.recent
			d.horizon, d.olderUntil = d.olderUntil, tx.Seq()
		}
		d.recent[maphash.String(d.seed, path)] = tx.Seq()
	}
}

// since reports whether the path may have been deleted after seq.
func (d *deletions) since(path string, seq uint64) bool {
	hash := maphash.String(d.seed, path)
	d.mu.Lock()
	defer d.mu.Unlock()
	return max(d.horizon, d.recent[hash], d.older[hash]) > seq
}
