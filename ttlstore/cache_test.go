package ttlstore_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"folkmoot/ttlstore"
)

func TestTheCacheKeepsHotValuesWithinItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const records, valueBytes = 200, 4 << 10
		opts := options("key")
		s := open(t, newPath(t), opts)
		valueOf := func(i int) string { return strings.Repeat(fmt.Sprintf("%04d", i), valueBytes/4) }
		for i := range records {
			check(put(s, fmt.Sprint(i), valueOf(i)))
		}
		check(s.Checkpoint())
		hitsOf := func(from, to int) uint64 {
			before := s.Stats().CacheHits
			for i := from; i < to; i++ {
				if got, err := get(s, fmt.Sprint(i)); got != valueOf(i) {
					t.Fatalf("%d is %.8q, %v", i, got, err)
				}
			}
			synctest.Wait() // for the cache to decide
			return s.Stats().CacheHits - before
		}

		if first, second := hitsOf(0, 4), hitsOf(0, 4); first != 0 || second != 4 {
			t.Errorf("four values had %d hits, and then %d", first, second)
		}
		check(write(s, func(tx *ttlstore.Tx) { tx.Amend("0", 1, 0) }))
		if hitsOf(0, 1) != 1 {
			t.Error("a change of tag lost the cached value")
		}
		hitsOf(0, records)
		if hits, most := hitsOf(0, records), uint64(opts.CacheBytes/valueBytes); hits > most {
			t.Errorf("%d values were cached, with room for %d", hits, most)
		}
	})
}
