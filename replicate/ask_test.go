package replicate

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestAskCarriesAnySize(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	b := c.join("b", a)
	for _, to := range []*member{a, b} {
		for _, size := range []int{0, 1, 3 << 20} {
			request := bytes.Repeat([]byte("x"), size)
			answer, err := a.Ask(patient(t), to.ID(), request)
			if err != nil || string(answer) != to.cfg.Name+":"+string(request) {
				t.Fatalf("%d bytes to %s: %d back, %v", size, to.cfg.Name, len(answer), err)
			}
		}
	}
}

func TestWaitingAsksEndWithEitherSide(t *testing.T) {
	const waiters = 300 // More than HTTP/2 allows by default.
	c := newCluster(t)
	var serving atomic.Int32
	a := c.prepare("a", "")
	a.cfg.Serve = func(ctx context.Context, _ []byte) []byte {
		serving.Add(1)
		defer serving.Add(-1)
		<-ctx.Done()
		return nil
	}
	b := c.join("b", leaderOf(t, a.start()))

	ctx, cancel := context.WithCancel(t.Context())
	var asks sync.WaitGroup
	for range waiters {
		asks.Go(func() {
			if _, err := b.Ask(ctx, a.ID(), []byte("wait")); !errors.Is(err, ErrUnknown) {
				t.Errorf("got %v, want ErrUnknown", err)
			}
		})
	}
	eventually(t, "all are served at once", func() bool { return serving.Load() == waiters })
	cancel()
	asks.Wait()
	eventually(t, "Serve sees them go", func() bool { return serving.Load() == 0 })

	asks.Go(func() { _, _ = b.Ask(t.Context(), a.ID(), nil) })
	eventually(t, "one more is served", func() bool { return serving.Load() == 1 })
	b.stop()
	asks.Wait()
	eventually(t, "Serve sees the connection break", func() bool { return serving.Load() == 0 })
	_, err := a.Ask(patient(t), b.ID(), []byte("anyone?"))
	wantIs(t, err, ErrNotApplied)
}
