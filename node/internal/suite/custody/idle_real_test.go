//go:build real

package custody_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/nodetest"
	"folkmoot/ttlstore/sparse"
)

// These tests measure the process's heap, so they do not run in parallel.

// footprint leaves out what has a bound of its own: the log, and the latest 65,536 events.
type footprint struct {
	nodetest.Figures
	Heap, Disk int64
}

func (w *idleTeam) footprint() footprint {
	figures := w.Settled()
	w.Checkpoint()
	disk := sparse.Size(filepath.Join(w.Config.DataDir, datadir.StoreFile))

	erasure := w.Do(w.Admin, "erase.request", `{"subject":"nobody","even_if_absent":true,"reason":"it empties the log and the events"}`)
	w.Want(w.Admin, "erase.status", nodetest.Object("id", erasure["id"], "wait", "25s"), `{"state":"done"}`)
	w.Do(w.Admin, "memory.recall", `{"query":"dose"}`) // has the search index catch up
	w.Checkpoint()
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return footprint{figures, int64(stats.HeapAlloc), disk}
}

func TestRealAMonthOfEmptyPolls(t *testing.T) {
	w := newIdleTeam(t)
	before := w.footprint()
	w.wait(31 * 24)
	after := w.footprint()
	t.Logf("from %+v to %+v", before, after)
	if after.Disk-before.Disk > 25e6 {
		t.Errorf("the store grew by %d bytes", after.Disk-before.Disk)
	}
}

// The agents poll in the first two hours of each day. TestRealAMonthOfEmptyPolls has the cost of the other hours.
// Mail is kept for good until the last quarter, which has a retention.
func TestRealAYearOfMostlyIdleAgents(t *testing.T) {
	const pollingHours, quarter = 2, 91
	w := newIdleTeam(t)
	live := func(days int) footprint {
		for range days {
			w.work()
			w.wait(pollingHours)
			w.Clock.Advance(day - pollingHours*time.Hour)
			w.Checkpoint()
		}
		f := w.footprint()
		t.Logf("day %d: %+v", w.days, f)
		const trailRecordBytes = 200
		if stored := f.Bytes + int64(f.Trail)*trailRecordBytes; f.Disk > 2*stored {
			t.Errorf("the store takes %d bytes for %d", f.Disk, stored)
		}
		return f
	}
	spring, autumn := live(quarter), live(2*quarter)
	letters := 2 * quarter * len(w.agents)
	if added := autumn.Records - spring.Records; added > letters/20 {
		t.Errorf("half a year added %d records to the index", added)
	}
	const searchBytes = 1500 // for the words of each letter, which recall still finds
	if grown := autumn.Heap - spring.Heap; grown > int64(letters*searchBytes) {
		t.Errorf("half a year added %d bytes to the heap", grown)
	}
	w.Do(w.Admin, "policy.set", `{"retention":{"mail":"90d"}}`)
	if grown := live(quarter+1).Heap - autumn.Heap; grown > 256<<10 {
		t.Errorf("with a retention, a quarter added %d bytes to the heap", grown)
	}
}

func TestRealTheMemoryOfOldMailAndVersions(t *testing.T) {
	const count = 5000
	for kind, store := range map[string]func(*idleTeam, int){
		"letter": func(w *idleTeam, i int) {
			body := fmt.Sprintf("On day %d the patient in bed %d was seen, and the dose was left as it is.", i/10, i%10)
			sent := w.Do(w.agents[i%10], "mail.send", nodetest.Object("to", "agent0", "subject", "Handover", "body", body))
			w.Do(w.agents[0], "mail.ack", nodetest.Object("id", sent["id"]))
		},
		"version": func(w *idleTeam, i int) {
			w.Do(w.agents[i%10], "doc.write", nodetest.Object("path", fmt.Sprintf("status/%d.md", i%10), "content", fmt.Sprint("Round ", i)))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			w := newIdleTeam(t)
			empty := w.footprint()
			for i := range count {
				store(w, i)
			}
			loose := w.footprint()
			w.Clock.Advance(2 * time.Hour)
			bundled := w.footprint()
			t.Logf("each takes %d bytes of memory when new, and %d when old", (loose.Heap-empty.Heap)/count, (bundled.Heap-empty.Heap)/count)
			if bundled.Records-empty.Records > count/50 || bundled.Heap >= loose.Heap {
				t.Errorf("empty: %+v, new: %+v, old: %+v", empty, loose, bundled)
			}
		})
	}
}
