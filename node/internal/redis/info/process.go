package info

import (
	"context"
	"fmt"
	"os"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// sampleEvery is how often the heap is measured for its peak.
const sampleEvery = 500 * time.Millisecond

var peakBytes atomic.Uint64

// WatchPeak samples the heap until ctx ends, so that INFO knows of a peak that nobody asked about at the time.
func WatchPeak(ctx context.Context) {
	for retry.Tick(ctx, sampleEvery) {
		measureHeap()
	}
}

// ResetPeak has the peak start again from the present use.
func ResetPeak() { peakBytes.Store(0) }

func measureHeap() (used, peak uint64) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	for used = heap[0].Value.Uint64(); ; {
		if peak = peakBytes.Load(); used <= peak || peakBytes.CompareAndSwap(peak, used) {
			return used, max(used, peak)
		}
	}
}

func self() *process.Process { return &process.Process{Pid: int32(os.Getpid())} }

func memoryInfo(*op.Tx) []field {
	used, peak := measureHeap()
	fields := appendBytes(appendBytes(nil, "used_memory", used), "used_memory_peak", peak)
	fields = append(fields, field{"used_memory_peak_perc", fmt.Sprintf("%.2f%%", 100*float64(used)/float64(peak))})
	if own, err := self().MemoryInfo(); err == nil {
		fields = append(appendBytes(fields, "used_memory_rss", own.RSS),
			field{"mem_fragmentation_ratio", fmt.Sprintf("%.2f", float64(own.RSS)/float64(used))},
			field{"mem_fragmentation_bytes", int64(own.RSS) - int64(used)})
	}
	if system, err := mem.VirtualMemory(); err == nil {
		fields = appendBytes(fields, "total_system_memory", system.Total)
	}
	return append(appendBytes(fields, "maxmemory", 0), field{"maxmemory_policy", "noeviction"})
}

// appendBytes adds a size twice: as a number, and for people in the form that Redis uses.
func appendBytes(fields []field, name string, bytes uint64) []field {
	human, size := fmt.Sprintf("%dB", bytes), float64(bytes)
	for _, unit := range "KMGTP" {
		if size /= 1024; size >= 1 {
			human = fmt.Sprintf("%.2f%c", size, unit)
		}
	}
	return append(fields, field{name, bytes}, field{name + "_human", human})
}

func cpuInfo(*op.Tx) []field {
	times, err := self().Times()
	if err != nil {
		return nil
	}
	return []field{{"used_cpu_sys", fmt.Sprintf("%.6f", times.System)}, {"used_cpu_user", fmt.Sprintf("%.6f", times.User)}}
}
