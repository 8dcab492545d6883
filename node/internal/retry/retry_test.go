package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if !Sleep(ctx, time.Second) || time.Since(began) != time.Second {
			t.Errorf("a short sleep ended after %v", time.Since(began))
		}
		if Sleep(ctx, time.Hour) || Sleep(ctx, 0) || time.Since(began) != time.Minute {
			t.Errorf("a long sleep ended after %v, or missed the end of its context", time.Since(began))
		}
	})
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	for failures, most := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 6: 32 * time.Second, 7: time.Minute, 1000: time.Minute} {
		if got := Backoff(failures, time.Second, time.Minute); got < most/2 || got > most {
			t.Errorf("%v after %d failures, want %v to %v", got, failures, most/2, most)
		}
	}
}
