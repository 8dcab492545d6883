package keyspace

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// What commands leave behind is removed by timers, a bounded step at a time.
func init() { table.OnExpiry(keys, expired) }

const (
	droppedAtOnce  = 32
	droppedPerStep = 256
)

var droppingElements = table.NewStepper("element.drop", func(tx *op.Tx, prefix string) bool {
	return dropElements(tx, prefix, droppedPerStep)
})

func dropElements(tx *op.Tx, prefix string, most int) (more bool) {
	const mostBytes = 64 << 10 // of names, which the log carries
	bytes := 0
	for r := range elements.Ascend(tx, table.Prefix(prefix)) {
		if most--; most < 0 || bytes > mostBytes {
			return true
		}
		elements.Delete(tx, r.Name)
		bytes += len(r.Name)
	}
	return false
}

// releaseElements disposes of the elements of a key's record, which is going.
func releaseElements(tx *op.Tx, r op.Record) {
	if !typeOf(r).isCollection() {
		return
	}
	if prefix, _ := splitCollection(tx.Value(r)); dropElements(tx, prefix, droppedAtOnce) {
		droppingElements.Set(tx, prefix, tx.Now())
	}
}

// expired follows the removal of a key whose time has come.
func expired(tx *op.Tx, r op.Record) {
	releaseElements(tx, r)
	if db, ok := holding(tx, r.Name); ok {
		(&Key{db: db, path: r.Name}).announce("expired", tag(r.Tag))
	}
}

// holding returns the database that a key's path is in, unless that has been flushed.
func holding(tx *op.Tx, path string) (DB, bool) {
	for number := range redisproto.Databases {
		if strings.HasPrefix(path, varint(databaseID(tx, number))) {
			return Numbered(tx, number), true
		}
	}
	return DB{}, false
}
