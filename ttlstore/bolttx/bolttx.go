// Package bolttx runs bbolt transactions that leave no lock held when a damaged file makes bbolt panic.
// The panic goes on to the caller, who can then still close the file.
package bolttx

import (
	"reflect"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// Begin is db.Begin, which reads the meta pages under locks that it releases only if it returns.
func Begin(db *bolt.DB, writable bool) (*bolt.Tx, error) {
	returned := false
	defer func() {
		switch {
		case returned:
		case writable:
			lock[sync.Mutex](db, "rwlock").Unlock()
		default:
			lock[sync.RWMutex](db, "mmaplock").RUnlock()
			lock[sync.Mutex](db, "metalock").Unlock()
		}
	}()
	tx, err := db.Begin(writable)
	returned = true
	return tx, err
}

// lock returns one of db's own locks, which bbolt offers no way to release. Tests that cut a file check the names.
func lock[T any](db *bolt.DB, name string) *T {
	field := reflect.ValueOf(db).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Interface().(*T)
}

// View is db.View.
func View(db *bolt.DB, look func(*bolt.Tx) error) error { return run(db, false, look) }

// Update is db.Update but for its rollback after a panic. That one reads the file again for its free
// pages. A second fault there leaves the file locked, or comes on another goroutine and ends the process.
func Update(db *bolt.DB, change func(*bolt.Tx) error) error {
	return run(db, true, func(tx *bolt.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func run(db *bolt.DB, writable bool, work func(*bolt.Tx) error) error {
	tx, err := Begin(db, writable)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails only after a commit
	return work(tx)
}
