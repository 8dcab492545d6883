package tracking

import (
	"fmt"
	"testing"
	"testing/synctest"

	"folkmoot/node/internal/redisproto"
)

// heard is a cache that counts what it is told.
type heard struct{ keys, emptied int }

func (h *heard) Invalidate(names []string) { h.keys += len(names) }
func (h *heard) InvalidateAll()            { h.emptied++ }
func (h *heard) Drop()                     {}

func TestAFullTableInvalidatesKeysOfTheLargestCache(t *testing.T) {
	table, small, large := newTable(), &heard{}, &heard{}
	table.maxBytes = 1000 * (keyOverheadBytes + 4)
	read := func(c *heard, keys int) {
		if err := table.Track(c, redisproto.TrackingOptions{}); err != nil {
			t.Fatal(err)
		}
		for i := range keys {
			table.Remember(c, [][]byte{fmt.Appendf(nil, "%04d", i)})
		}
	}
	read(large, 5000)
	read(small, 300)
	if kept := len(table.clients[large].keys); small.keys != 0 || kept > 700 || kept+large.keys != 5000 {
		t.Errorf("the small cache lost %d keys; the large one lost %d and kept %d", small.keys, large.keys, kept)
	}

	table.Forget(large)
	table.Rebuild(nil) // as after a snapshot
	if left := len(table.byKey.first) + len(table.byKey.rest); small.emptied != 1 || large.emptied != 0 || table.bytes != 0 || left != 0 {
		t.Errorf("the caches were emptied %d and %d times, leaving %d bytes and %d keys", small.emptied, large.emptied, table.bytes, left)
	}
}

func TestAKeyThatIsReadAgainOutlastsTheSweepOfALargeCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, c := newTable(), &heard{}
		if err := table.Track(c, redisproto.TrackingOptions{}); err != nil {
			t.Fatal(err)
		}
		for i := range 3 * keysAtOnce {
			table.Remember(c, [][]byte{fmt.Append(nil, i)})
		}
		table.Rebuild(nil)
		table.Remember(c, [][]byte{[]byte("7")})
		synctest.Wait()
		if trackers, keys := len(table.trackersOf("7", nil)), len(table.byKey.first)+len(table.byKey.rest); trackers != 1 || keys != 1 {
			t.Errorf("the key has %d trackers, and the index %d keys", trackers, keys)
		}
	})
}
