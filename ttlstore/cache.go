package ttlstore

import (
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/dgraph-io/ristretto/v2"
)

const (
	// Once the cache has been full, the policy is told of one read in sampleOneIn, which is enough to tell hot values from cold ones.
	sampleOneIn = 16
	// A full cache is offered only some of the values that it lacked. Judging one costs as much as reading it, and a hot one soon comes again.
	offerOneIn = 7
)

// cache keeps hot values in memory. Each hangs on the version that put it, so a hit takes
// no lookup. ristretto counts their bytes and their use, and decides which of them stay.
type cache struct {
	policy       policy
	full         atomic.Bool
	hits, misses atomic.Uint64
}

// policy is what the cache uses of ristretto. See opaque for why it is an interface.
type policy interface {
	Get(id uint64) (*version, bool)
	Set(id uint64, holder *version, cost int64) bool
	MaxCost() int64
	RemainingCost() int64
	Close()
}

func (c *cache) open(maxBytes int64) (err error) {
	c.policy, err = ristretto.NewCache(&ristretto.Config[uint64, *version]{
		MaxCost:     maxBytes,
		NumCounters: max(maxBytes/64, 1024),
		BufferItems: 64,
		OnEvict:     func(*ristretto.Item[*version]) { c.full.Store(true) },
		OnExit:      (*version).forgetValue,
	})
	return err
}

// get returns a record's value, or nil if it is not cached.
func (c *cache) get(r *Record) []byte {
	if c.full.Load() && rand.Uint32()%sampleOneIn == 0 {
		c.policy.Get(r.id)
	}
	if first := r.holder.cached.Load(); first != nil {
		return unsafe.Slice(first, r.Size)
	}
	return nil
}

// offer gives the cache a value that it lacked. The value must have the record's size, and that must not be zero.
func (c *cache) offer(r *Record, value []byte) {
	if misses := c.misses.Add(1); c.full.Load() && misses%offerOneIn != 0 {
		return
	}
	cost := int64(len(value)) + int64(unsafe.Sizeof(version{}))
	if r.holder.cached.CompareAndSwap(nil, &value[:r.Size][0]) && !c.policy.Set(r.id, r.holder, cost) {
		r.holder.forgetValue()
	}
}

// forgetValue frees a cached value. v may be nil.
func (v *version) forgetValue() {
	if v != nil && v.cached.Load() != nil {
		v.cached.Store(nil)
	}
}
