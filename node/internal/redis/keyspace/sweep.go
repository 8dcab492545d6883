package keyspace

import (
	"iter"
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
	return dropElements(tx, prefix, droppedPerStep)
})

// dropElements deletes a few of the elements under a prefix, which may be longer than their collection's.
func dropElements(tx *op.Tx, prefix string, most int) (more bool) {
	if id := idIn(prefix); id != prefix && hasRuns(tx, id) {
		return true // a run may have other elements too, so this waits until all are unpacked
	}
	for _, space := range []*table.Space{runs, elements} {
		dropped, left := firstFew(space.Ascend(tx, table.Prefix(prefix)), most)
		for _, r := range dropped {
			space.Delete(tx, r.Name)
		}
		more = more || left
	}
	return more
}

// firstFew returns as many elements as one step may delete. Deleting each during the loop would copy the index's path again.
func firstFew(all iter.Seq[Element], most int) (few []Element, more bool) {
	const mostBytes = 64 << 10 // of names, which the log carries
	bytes := 0
	for e := range all {
		if len(few) == most || bytes > mostBytes {
			return few, true
		}
		few, bytes = append(few, e), bytes+len(e.Name)
	}
	return few, false
}

// dropUnder removes some of the elements under a prefix at once, and the rest later.
func dropUnder(tx *op.Tx, prefix string, atOnce int) {
	if dropElements(tx, prefix, atOnce) {
		droppingElements.Set(tx, prefix, tx.Now())
	}
}

// releaseElements disposes of the elements of a key's record, which is going.
func releaseElements(tx *op.Tx, r op.Record, atOnce int) {
	releaseDeadlines(tx, r)
	if tag(r.Tag).hasElements() {
		dropUnder(tx, parseRoot(tx.Value(r)).prefix, atOnce)
	}
}

// expired follows the removal of a key whose time has come.
func expired(tx *op.Tx, r op.Record) {
	releaseElements(tx, r, droppedAtOnce)
	if db, ok := holding(tx, r.Name); ok {
		k, event := Key{db: db, path: r.Name}, Event("expired")
		if endedWithLastField(tx, r) {
			k.notify("hexpired", tag(r.Tag))
			event = "del"
		}
		k.announce(event, tag(r.Tag))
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
