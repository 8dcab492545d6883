package ttlstore_test

import (
	"fmt"
	"os"
	"path/filepath"

	"folkmoot/ttlstore"
)

func Example() {
	dir := must(os.MkdirTemp("", "ttlstore"))
	defer os.RemoveAll(dir)
	store := must(ttlstore.Open(filepath.Join(dir, "store"), ttlstore.Options{Sealer: newSealer("an AES-GCM key")}))
	defer store.Close()

	list := func() {
		view := must(store.View(0))
		defer view.Close()
		for record := range view.Ascend("note/", "note0") {
			fmt.Printf("at %d: %s = %s\n", view.Stamp().Time, record.Name, must(view.Value(record)))
		}
	}

	// A transaction only computes changes. Log them, then apply them on every replica.
	tx := must(store.Begin(100))
	tx.Put("note/kept", []byte("for good"), 0, 0)
	tx.Put("note/passing", []byte("until 160"), 0, 160)
	changes := tx.Changes()
	tx.Close()
	check(store.Apply(ttlstore.Stamp{Index: 1, Seq: 1, Time: 100}, changes))
	list()

	// Time passes only through the log.
	check(store.Apply(ttlstore.Stamp{Index: 2, Seq: 2, Time: 160}, nil))
	list()

	// Output:
	// at 100: note/kept = for good
	// at 100: note/passing = until 160
	// at 160: note/kept = for good
}
