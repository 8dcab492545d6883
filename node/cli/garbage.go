package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// usualGarbageBytes may gather between collections, unless two fifths of the index are more, or the heap is tiny and the member quiet.
const usualGarbageBytes = 96 << 20

// A member is busy if two collections come within busyCycle.
const busyCycle = 2 * time.Second

var (
	started        = time.Now()
	lastCollection atomic.Int64 // as a time.Duration since started
)

// paceCollector sets GOGC after each collection, unless the operator has. A collection costs
// by the memory that holds pointers, so values, which hold none, earn no room for garbage.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	now := time.Since(started)
	last := time.Duration(lastCollection.Swap(int64(now)))
	busy := last > 0 && now-last < busyCycle
	debug.SetGCPercent(garbagePercent(heap[0].Value.Uint64(), heap[1].Value.Uint64(), busy))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func garbagePercent(live, withPointers uint64, busy bool) int {
	least, most := uint64(25), uint64(200)
	if busy {
		most = 1000
	}
	garbage := max(min(withPointers, live)*2/5, usualGarbageBytes)
	return int(min(max(100*garbage/max(live, 1), least), most))
}
