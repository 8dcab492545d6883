package replicate

import (
	"testing"
	"time"
)

func TestTimeAsleepIsNoStall(t *testing.T) {
	t.Parallel()
	anHourAgo := uptime() - int64(time.Hour)
	writeBegunThen := func() *diskTimer {
		timer := new(diskTimer)
		timer.watch(anHourAgo)
		timer.due.Store(anHourAgo + int64(writePatience))
		return timer
	}

	var idle diskTimer
	if idle.watch(1); idle.due.Load() != 0 {
		t.Error("the watchdog's first visit began to time work that nobody does")
	}

	slept := writeBegunThen()
	if slept.overdue() {
		t.Error("the write is overdue as the process wakes")
	}
	if left := slept.watch(uptime()); slept.overdue() || left > writePatience+time.Millisecond {
		t.Errorf("after the watchdog's first visit the write has %v left", left)
	}

	stalled := writeBegunThen()
	for visit := anHourAgo; visit < uptime(); visit += int64(watchdogEvery) {
		stalled.watch(visit)
	}
	if !stalled.overdue() {
		t.Error("a write that took an hour while the process ran is not overdue")
	}
}
