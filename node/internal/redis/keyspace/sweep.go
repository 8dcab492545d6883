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
	// chunksDroppedAtOnce covers the longest string by default, so that a SET leaves no sweep for the next to wait behind.
	chunksDroppedAtOnce = 1024
)

var droppingElements = table.NewStepper("element.drop", func(tx *op.Tx, prefix string) bool {
	return dropElements(tx, table.Prefix(prefix), droppedPerStep)
})

func dropElements(tx *op.Tx, names table.Span, most int) (more bool) {
	const mostBytes = 64 << 10 // of names, which the log carries
	var dropped []string       // afterwards, since a change during the loop would copy the index's path again
	bytes := 0
	for r := range elements.Ascend(tx, names) {
		if more = len(dropped) == most || bytes > mostBytes; more {
			break
		}
		dropped, bytes = append(dropped, r.Name), bytes+len(r.Name)
	}
	for _, name := range dropped {
		elements.Delete(tx, name)
	}
	return more
}

// dropUnder removes some of the elements under a prefix at once, and the rest later.
func dropUnder(tx *op.Tx, prefix string, atOnce int) {
	if dropElements(tx, table.Prefix(prefix), atOnce) {
		droppingElements.Set(tx, prefix, tx.Now())
	}
}

// releaseElements disposes of the elements of a key's record, which is going.
func releaseElements(tx *op.Tx, r op.Record, atOnce int) {
	if tag(r.Tag).hasElements() {
		dropUnder(tx, parseRoot(tx.Value(r)).prefix, atOnce)
	}
}

// expired follows the removal of a key whose time has come.
func expired(tx *op.Tx, r op.Record) {
	releaseElements(tx, r, droppedAtOnce)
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
