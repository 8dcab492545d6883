package keyspace

import (
	"errors"
	"strconv"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// sweep does what the leader does between batches, until nothing is due.
func sweep(scope *op.Scope, tx *op.Tx) {
	for more := true; more; {
		more = false
		for r := range scope.View.Expiring(0) {
			if r.Expires <= int64(scope.Now) {
				scope.Writer.Delete(r.Name)
				table.AfterExpiry(r)(tx)
				more = true
			}
		}
	}
}

func TestNoWayOfRemovingACollectionLeavesItsElements(t *testing.T) {
	lapse := func(k *Key) { keys.Amend(k.db.tx, k.path, k.record.Tag, 1); k.load() }
	for name, remove := range map[string]func(*testing.T, DB, *Key) error{
		"delete":    func(_ *testing.T, _ DB, k *Key) error { return k.Delete("del") },
		"overwrite": func(_ *testing.T, _ DB, k *Key) error { return k.Put("set", String, nil, op.Never) },
		"store":     func(_ *testing.T, _ DB, k *Key) error { return k.NewCollection(Stream).Save("xadd") },
		"flush":     func(_ *testing.T, db DB, _ *Key) error { return db.Flush() },
		"expire":    func(_ *testing.T, _ DB, k *Key) error { lapse(k); return nil },
		"expire, and overwrite before the sweep": func(_ *testing.T, _ DB, k *Key) error {
			lapse(k)
			return k.Put("set", String, nil, op.Never)
		},
		"rename onto": func(t *testing.T, db DB, k *Key) error {
			other := put(t, db, "other", String)
			return other.Rename("rename_from", "rename_to", k)
		},
		"rename, then delete": func(t *testing.T, db DB, k *Key) error {
			other := put(t, db, "other", String)
			err := k.Rename("rename_from", "rename_to", &other)
			if n := other.Collection(Set).Count(table.All); n != 1000 {
				t.Errorf("%d elements were renamed", n)
			}
			return errors.Join(err, other.Delete("del"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			scope, tx := beginScope(t)
			db := Selected(tx)
			key := db.Write([]byte("big"), Set)
			c := key.Collection(Set)
			for i := range 1000 {
				c.Put(strconv.Itoa(i), nil, 0)
			}
			if err := errors.Join(c.Save("sadd"), remove(t, db, &key)); err != nil {
				t.Fatal(err)
			}
			if left := elements.Count(tx, table.All); left < 1000-droppedAtOnce {
				t.Errorf("the command itself removed all but %d elements", left)
			}
			sweep(scope, tx)
			if left := elements.Count(tx, table.All); left != 0 || keys.Count(tx, table.All) != Selected(tx).Size() {
				t.Errorf("%d elements and %d keys are left", left, keys.Count(tx, table.All))
			}
		})
	}
}
