package ttlstore_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"folkmoot/ttlstore"
)

func changeEachWay(tx *ttlstore.Tx) {
	tx.Put("a", []byte("one"), 1, 0)
	tx.Put("b", nil, 0, 5000)
	tx.Put("c", []byte("gone"), 0, 0)
	tx.Delete("c")
	tx.PutBlock(7, []byte("block"))
}

func openFilled(tb testing.TB) *ttlstore.Store {
	s := must(ttlstore.Open(filepath.Join(tb.TempDir(), "store"), options("key")))
	tb.Cleanup(func() { _ = s.Close() }) // a refused entry may have failed it
	check(write(s, changeEachWay))
	return s
}

// The changes of a log entry are refused, or leave a state that can be sent to another member.
func FuzzChanges(f *testing.F) {
	tx := must(openFilled(f).Begin(0))
	changeEachWay(tx)
	f.Add(bytes.Clone(tx.Changes()))
	tx.Close()
	f.Fuzz(func(t *testing.T, changes []byte) {
		s := openFilled(t)
		if s.Apply(ttlstore.Stamp{Index: 2, Seq: 2}, changes) == nil {
			stream, size := snapshotOf(s)
			if err := ttlstore.CheckSnapshot(bytes.NewReader(stream)); err != nil || size != int64(len(stream)) {
				t.Fatalf("its snapshot has %d bytes, and claims %d: %v", len(stream), size, err)
			}
		}
	})
}

// A snapshot is refused, by the check as by a restore, or is the one that was taken.
func FuzzSnapshot(f *testing.F) {
	s := openFilled(f)
	whole, _ := snapshotOf(s)
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Fuzz(func(t *testing.T, stream []byte) {
		checked, restored := ttlstore.CheckSnapshot(bytes.NewReader(stream)), restore(s, stream)
		if (checked == nil) != (restored == nil) {
			t.Fatalf("the check says %v, and the restore %v", checked, restored)
		}
		if now, _ := snapshotOf(s); !bytes.Equal(now, whole) {
			t.Fatalf("the store has changed: %v", restored)
		}
	})
}
