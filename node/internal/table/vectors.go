package table

import (
	"crypto/sha256"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

// A passage's vector is stored under its record's name and the digest of its wording, so a text that
// has changed finds no vector, and one that has not keeps its own. The tag is the number of the model.
//
// Vectors are derived, so no export has them. They go with their record. Those of a wording
// that the record has lost are pruned a little later, and always before an erasure reseals.
var (
	vectors = NewSpace("vector")
	// pruning has the name of each record that has changed since its vectors were last compared with it.
	pruning *Timer
)

// pruneAfter lets a record that changes often, such as a long document, be compared once for many changes.
const pruneAfter = 5 * time.Second

func init() {
	pruning = OnExpiry(NewSpace("vector.pruning"), func(tx *op.Tx, r op.Record) { refAt(r.Name).prune(tx) })
}

// Digest stands for a passage's wording.
type Digest [16]byte

func wordingDigest(wording string) Digest {
	sum := sha256.Sum256([]byte(wording))
	return Digest(sum[:])
}

// name returns the name in the store of a table's record.
func (r Ref) name() string {
	space := r.space()
	return space.prefix + space.table.ids.stored(r.Key)
}

// vectorPrefix starts the keys of a record's vectors. It has the name's length, since one name may be the start of another.
func (r Ref) vectorPrefix() string {
	name := r.name()
	return strconv.Itoa(len(name)) + ":" + name
}

func (r Ref) vectorKey(d Digest) string { return r.vectorPrefix() + string(d[:]) }

func (r Ref) vector(tx *op.Tx, d Digest) (op.Record, bool) {
	v, found := vectors.Get(tx, r.vectorKey(d))
	return v, found && v.Tag == VectorModel(tx)
}

// VectorUnchecked returns the stored vector of one of the record's passages, by the present model, or nil.
func (r Ref) VectorUnchecked(tx *op.Tx, p Passage) []byte {
	if VectorModel(tx) == 0 {
		return nil
	}
	if v, found := r.vector(tx, wordingDigest(p.Wording())); found {
		return tx.Value(v)
	}
	return nil
}

// ownerOf returns the name in the store of the record that a vector belongs to. It returns any other name as it is.
func ownerOf(name string) string {
	if strings.HasPrefix(name, vectors.prefix) {
		_, name, _ = strings.Cut(name[:len(name)-len(Digest{})], ":")
	}
	return name
}

// keepVectorsInStep runs after each write and removal of a record.
func (t *base) keepVectorsInStep(tx *op.Tx, stored string) {
	if offeredBy[t.space.name] == nil || VectorModel(tx) == 0 {
		return
	}
	r := recalledAt(t.space.prefix + stored)
	name := r.name()
	if _, exists := r.record(tx); !exists {
		r.dropVectors(tx, func(Digest) bool { return false })
		unembedded.Delete(tx, name)
		refused.Delete(tx, name)
		pruning.Cancel(tx, name)
		return
	}
	enqueue(tx, name)
	if !pruning.space.Has(tx, name) && vectors.Count(tx, Prefix(r.vectorPrefix())) > 0 {
		pruning.Set(tx, name, tx.Now().Add(pruneAfter))
	}
}

// dropVectors deletes the record's vectors, but for the present model's of the wordings to keep.
func (r Ref) dropVectors(tx *op.Tx, keep func(Digest) bool) {
	prefix := r.vectorPrefix()
	for v := range vectors.Ascend(tx, Prefix(prefix)) {
		if !keep(Digest([]byte(v.Name[len(prefix):]))) || v.Tag != VectorModel(tx) {
			vectors.Delete(tx, v.Name)
		}
	}
}

// prune deletes the vectors that none of the record's passages has any more, and returns the wordings that it has now.
func (r Ref) prune(tx *op.Tx) map[Digest]bool {
	wordings := map[Digest]bool{}
	for _, text := range r.texts(tx) {
		wordings[text.Digest] = true
	}
	r.dropVectors(tx, func(d Digest) bool { return wordings[d] })
	pruning.Cancel(tx, r.name())
	return wordings
}

// PruneVectors takes a step towards deleting every vector of a text that is gone, and reports whether none is left.
func PruneVectors(tx *op.Tx) (done bool) {
	for budget := NewBudget(tx); budget.Spend(); {
		// Unlike a scan, At also finds a timer that is due and has yet to fire.
		r, found := pruning.space.At(tx, pruning.space.Rank(tx, ""))
		if !found {
			return true
		}
		refAt(r.Name).prune(tx)
	}
	return false
}
