package keyspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

func TestCreatorOutlastsAnOverwriteButDoesNotMove(t *testing.T) {
	tx := begin(t)
	tx.Caller.Number = 7
	put(t, Selected(tx), "a", String)
	tx.Caller.Number = 8
	a := put(t, Selected(tx), "a", List)
	if a.Creator() != 7 || a.Type() != List {
		t.Errorf("after an overwrite: a %s of %d", a.Type(), a.Creator())
	}
	b := Selected(tx).Write([]byte("b"), Any)
	if err := a.Rename("rename_from", "rename_to", &b); err != nil || a.Exists() || b.Creator() != 8 || b.Type() != List {
		t.Errorf("after a rename: a %s of %d, %v", b.Type(), b.Creator(), err)
	}
	defer func() {
		if abort, _ := recover().(op.Abort); !errors.Is(abort.Err, ErrWrongType) {
			t.Errorf("a list opened as a string: %v", abort.Err)
		}
	}()
	Selected(tx).Read([]byte("b"), String)
}

func TestHooksHearEveryChangeUnderTheirPrefix(t *testing.T) {
	var heard []string
	tx := begin(t, Hook{Prefix: "h:", Run: func(_ *op.Tx, w Change) error {
		heard = append(heard, fmt.Sprintf("%x %s %q %d %t", w.DB, w.Key, w.Value, w.Expires, w.Deleted))
		return nil
	}})
	db := Numbered(tx, 3)
	put(t, db, "other", String)
	a := put(t, db, "h:a", String)
	b := db.Write([]byte("h:b"), Any)
	if err := errors.Join(a.SetExpiry("expire", 2000), a.Rename("rename_from", "rename_to", &b), b.SetExpiry("expire", 1), b.Delete("del")); err != nil {
		t.Fatal(err)
	}
	want := []string{`03 h:a "v" 0 false`, `03 h:a "v" 2000 false`, `03 h:a "" 0 true`, `03 h:b "v" 2000 false`, `03 h:b "" 0 true`}
	if !slices.Equal(heard, want) {
		t.Errorf("got  %q\nwant %q", heard, want)
	}
}

func TestANewIDEmptiesADatabase(t *testing.T) {
	tx := begin(t)
	put(t, Numbered(tx, 1), "old", String)
	databaseIDs.Put(tx, varint(1), nil, 255, op.Never)
	put(t, Numbered(tx, 1), "new", String)
	if key, _ := Numbered(tx, 1).Random(); key.Name() != "new" || TakeCensus(tx)[1].Keys != 1 {
		t.Errorf("it holds %s, of %d keys", key.Name(), TakeCensus(tx)[1].Keys)
	}
}

func put(t *testing.T, db DB, name string, holds Type) Key {
	t.Helper()
	key := db.Write([]byte(name), Any)
	if err := key.Put("set", holds, []byte("v"), op.Never); err != nil {
		t.Fatal(err)
	}
	return key
}

type unsealed struct{}

func (unsealed) Seal(dst, plain, _ []byte) []byte           { return append(dst, plain...) }
func (unsealed) Open(dst, sealed, _ []byte) ([]byte, error) { return append(dst, sealed...), nil }

// begin starts a write on an empty store, at the instant 1000.
func begin(t *testing.T, hooks ...Hook) *op.Tx {
	_, tx := beginScope(t, hooks...)
	return tx
}

func beginScope(t *testing.T, hooks ...Hook) (*op.Scope, *op.Tx) {
	store, err := ttlstore.Open(filepath.Join(t.TempDir(), "store"), ttlstore.Options{Sealer: unsealed{}, Family: table.Family})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	writer, err := store.Begin(1000)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(writer.Close)
	member := &op.Member{Catalog: op.NewCatalog(), Limits: op.DefaultLimits}
	SetHooks(member, hooks...)
	scope := &op.Scope{Member: member, View: writer.View, Writer: writer, Now: 1000}
	return scope, scope.Begin(op.Caller{}, &op.Call{Row: &op.Row{Writes: true}})
}
