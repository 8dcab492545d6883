// Package pulse lines up periodic work, so that an idle process wakes once for all of it.
// Waking costs several context switches, and far more than most of the checks that it is for.
package pulse

import "time"

// Next returns the time until the wall clock's next multiple of period, which is at most period.
// Periods that are multiples of each other share their wake-ups.
func Next(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}
