package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func TestGarbageIsAllowedByTheIndexAndNotByValues(t *testing.T) {
	t.Parallel()
	const MiB = 1 << 20
	for _, c := range []struct {
		live, withPointers uint64
		want               int
	}{{0, 0, 200}, {8 * MiB, 4 * MiB, 200}, {96 * MiB, 20 * MiB, 100}, {400 * MiB, 300 * MiB, 30}, {400 * MiB, 900 * MiB, 40}, {4000 * MiB, 100 * MiB, 25}} {
		if got := garbagePercent(c.live, c.withPointers, false); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	if tiny, usual := garbagePercent(12*MiB, 4*MiB, true), garbagePercent(96*MiB, 20*MiB, true); tiny != 800 || usual != 100 {
		t.Errorf("a busy member got %d with a tiny heap, and %d with a usual one", tiny, usual)
	}
}

func TestTheCollectorIsPacedAfterEveryCollection(t *testing.T) {
	const unpaced = 1234 // more than garbagePercent ever gives
	t.Setenv("GOGC", "50")
	defer debug.SetGCPercent(debug.SetGCPercent(unpaced))
	isPaced := func() bool {
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(percent)
		return percent[0].Value.Uint64() != unpaced
	}
	if paceCollector(); isPaced() {
		t.Fatal("the operator's GOGC was overridden")
	}
	t.Setenv("GOGC", "")
	paceCollector()
	for round := range 3 {
		debug.SetGCPercent(unpaced)
		for deadline := time.Now().Add(time.Minute); !isPaced(); runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatalf("collection %d did not set the pace", round+1)
			}
		}
	}
}
