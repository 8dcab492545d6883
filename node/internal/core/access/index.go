package access

import (
	"slices"
	"sync"
	"unique"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// grantIndex is a member's copy of byHolder in hash tables. A check takes a few lookups there, where a seek
// in the store's tree would add a third to the cost of a read.
//
// It follows the log, so it has the grants of one state only. A call that sees any other, because its
// view is older or its batch has changed a grant, finds that the generations differ, and asks the store.
type grantIndex struct {
	mu         sync.RWMutex
	generation uint64
	holders    map[string]*holderGrants
	keys       map[string]string // each grant's key in byHolder, by its id
}

// holderGrants finds one holder's grants by the literal prefixes of their patterns.
type holderGrants struct {
	byPrefix map[prefixKey]indexedGrant
	lengths  []int // that prefixes have or had, in order
}

// prefixKey has the start of a prefix within itself, so that comparing a usual one fetches nothing more from memory.
type prefixKey struct {
	start [24]byte // padded with NUL, which no subject has
	rest  string
}

func keyOfPrefix(prefix string) (key prefixKey) {
	key.rest = prefix[copy(key.start[:], prefix):]
	return key
}

// indexedGrant starts a list of the grants that have one prefix. Most are alone, and so cost no further fetch from memory.
type indexedGrant struct {
	id      string
	glob    unique.Handle[string] // the pattern after its prefix, which many grants have alike
	expires op.Instant
	next    *indexedGrant
}

// without returns the list less one grant, or nil.
func (g indexedGrant) without(id string) *indexedGrant {
	if g.id == id {
		return g.next
	}
	g.next = g.next.without(id)
	return &g
}

var (
	grantIndexes op.PerMember[grantIndex]
	// changes has a record that is written with every change of a grant, and whose version is the generation.
	// It has one for each holder too, which is written with every change of that holder's grants.
	changes = table.NewSpace("access.changed")
	// currentIndex is nil in a batch that has changed a grant.
	currentIndex = table.NewSetting(func(tx *op.Tx) *indexAt {
		if generation := generationOf(tx); generation <= tx.Seq() {
			return &indexAt{grantIndexes.Of(tx.Member()), generation}
		}
		return nil
	}, changes)
)

// indexAt is a member's index, and the generation that it must have to answer for a call.
type indexAt struct {
	index      *grantIndex
	generation uint64
}

func generationOf(tx *op.Tx) uint64 {
	r, _ := changes.Get(tx, "")
	return r.Version
}

func advanceGeneration(tx *op.Tx, holder string) {
	changes.Put(tx, "", nil, 0, op.Never)
	changes.Put(tx, holder, nil, 0, op.Never)
}

// grantsBasis is when the caller's grants last changed. It is nil while one may have expired without a change.
func grantsBasis(tx *op.Tx) any {
	if grants.AnyLapsed(tx) {
		return nil
	}
	var latest uint64
	for _, holder := range holders(tx, tx.Caller) {
		r, _ := changes.Get(tx, holder)
		latest = max(latest, r.Version)
	}
	return latest
}

// Rebuild implements op.Observer.
func (x *grantIndex) Rebuild(tx *op.Tx) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.holders, x.keys = nil, nil
	for key, id := range byHolder.Entries(tx, table.All) {
		x.add(id, key, grants.Expires(tx, id))
	}
	x.generation = generationOf(tx)
}

// Applied implements op.Observer.
func (x *grantIndex) Applied(tx *op.Tx, effects op.Effects) {
	generation := generationOf(tx)
	if generation == x.generation { // only this goroutine writes it
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for id := range grants.Changed(effects) {
		x.remove(id)
		if g, found := grants.GetUnchecked(tx, id); found {
			x.add(id, g.key(), grants.Expires(tx, id))
		}
	}
	x.generation = generation
}

func (x *grantIndex) add(id, key string, expires op.Instant) {
	if x.keys == nil {
		x.holders, x.keys = map[string]*holderGrants{}, map[string]string{}
	}
	holder, prefix, pattern := splitKey(key)
	h := x.holders[holder]
	if h == nil {
		h = &holderGrants{byPrefix: map[prefixKey]indexedGrant{}}
		x.holders[holder] = h
	}
	g := indexedGrant{id: id, glob: unique.Make(pattern[len(prefix):]), expires: expires}
	alike := keyOfPrefix(prefix)
	if others, found := h.byPrefix[alike]; found {
		g.next = new(others)
	}
	x.keys[id], h.byPrefix[alike] = key, g
	if at, found := slices.BinarySearch(h.lengths, len(prefix)); !found {
		h.lengths = slices.Insert(h.lengths, at, len(prefix))
	}
}

func (x *grantIndex) remove(id string) {
	key, found := x.keys[id]
	if !found {
		return
	}
	delete(x.keys, id)
	holder, prefix, _ := splitKey(key)
	h, alike := x.holders[holder], keyOfPrefix(prefix)
	if rest := h.byPrefix[alike].without(id); rest != nil {
		h.byPrefix[alike] = *rest
	} else {
		delete(h.byPrefix, alike)
	}
	if len(h.byPrefix) == 0 {
		delete(x.holders, holder)
	}
}

// grantedInMemory reports whether any of the holders has a grant for a canonical subject.
// If known is false, ask the store: the index is not of the state that the call sees, or the subject is no name.
func grantedInMemory(tx *op.Tx, holders []string, subject string) (granted, known bool) {
	at := currentIndex.Get(tx)
	if at == nil || subject == op.Erased {
		return false, false
	}
	x := at.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	if x.generation != at.generation {
		return false, false
	}
	for _, holder := range holders {
		if h := x.holders[holder]; h != nil && h.cover(tx, subject) {
			return true, true
		}
	}
	return false, true
}

func (h *holderGrants) cover(tx *op.Tx, subject string) bool {
	for _, n := range slices.Backward(h.lengths) {
		if n > len(subject) {
			continue
		}
		first, found := h.byPrefix[keyOfPrefix(subject[:n])]
		for g := &first; found && g != nil; g = g.next {
			// Once a grant's time has come, the store says whether it has expired, since that goes by committed time.
			if matches(g.glob.Value(), subject[n:]) && (g.expires == op.Never || g.expires > tx.Now() || grants.Has(tx, g.id)) {
				return true
			}
		}
	}
	return false
}
