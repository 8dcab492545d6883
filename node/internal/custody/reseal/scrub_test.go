package reseal

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestACopyIsGivenUpBeforeTheDiskIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		free := uint64(1 << 30)
		filling := func() (uint64, bool) { free -= 10 << 20; return free, true }
		err := withinRoom(t.Context(), filling, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		if !errors.Is(err, errNoRoom) || free > reserveBytes || free < reserveBytes-20<<20 {
			t.Errorf("got %v with %d MiB free", err, free>>20)
		}
	})
}
