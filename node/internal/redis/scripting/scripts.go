package scripting

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	maxScripts     = 10_000
	maxScriptBytes = 64 << 20
)

var (
	// scripts holds each source under its SHA-1. Its tag is its turn for eviction, or zero if it has none.
	scripts = table.NewSpace("script")
	// evictable has a key for each script that only EVAL has stored: its turn, then its SHA-1.
	evictable = table.NewSpace("script-turn")
	// scriptUsage has two records, whose tags count the bytes of loaded scripts and of all.
	scriptUsage = table.NewSpace("script-usage")
)

const (
	turns       = table.Counter("script")
	loadedBytes = "loaded"
	allBytes    = "all"
)

func turnKey(turn uint64, sha string) string { return table.Sortable(turn) + sha }

func usage(tx *op.Tx, of string) int {
	record, _ := scriptUsage.Get(tx, of)
	return int(record.Tag)
}

func addUsage(tx *op.Tx, of string, bytes int) {
	scriptUsage.Put(tx, of, nil, uint64(usage(tx, of)+bytes), op.Never)
}

// remember stores a script, and reports whether there was room. One that is loaded is never evicted.
func remember(tx *op.Tx, sha string, source []byte, loaded bool) bool {
	record, stored := scripts.Get(tx, sha)
	if stored && (!loaded || record.Tag == 0) {
		return true
	}
	if !stored && !makeRoom(tx, len(source)) {
		return false
	}
	var turn uint64
	if loaded {
		addUsage(tx, loadedBytes, len(source))
	} else {
		turn = turns.Next(tx)
		evictable.Put(tx, turnKey(turn, sha), nil, 0, op.Never)
	}
	if stored {
		evictable.Delete(tx, turnKey(record.Tag, sha))
		scripts.Amend(tx, sha, turn, op.Never)
	} else {
		addUsage(tx, allBytes, len(source))
		scripts.Put(tx, sha, bytes.Clone(source), turn, op.Never)
	}
	return true
}

// makeRoom evicts the oldest of EVAL's scripts, unless evicting them all would not do.
func makeRoom(tx *op.Tx, size int) bool {
	count := scripts.Count(tx, table.All)
	if count-evictable.Count(tx, table.All) >= maxScripts || usage(tx, loadedBytes)+size > maxScriptBytes {
		return false
	}
	for oldest := range evictable.Ascend(tx, table.All) {
		if count < maxScripts && usage(tx, allBytes)+size <= maxScriptBytes {
			break
		}
		script, _ := scripts.Get(tx, oldest.Name[len(oldest.Name)-shaBytes:])
		scripts.Delete(tx, script.Name)
		evictable.Delete(tx, oldest.Name)
		addUsage(tx, allBytes, -script.Size)
		count--
	}
	return true
}

func empty(tx *op.Tx, spaces ...*table.Space) {
	for _, space := range spaces {
		for record := range space.Ascend(tx, table.All) {
			space.Delete(tx, record.Name)
		}
	}
}
