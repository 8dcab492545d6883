package reseal

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/datadir"
)

// scrub is one member's answer to a round. Every step leaves files that the
// stored keyring opens, so the member may be killed at any moment.
type scrub struct {
	report
	logger *slog.Logger
	steps  []step // those still to take
}

type step struct {
	name string
	take func(context.Context) error
}

// newScrub is called once the member has applied the round's request.
func (w *worker) newScrub(round uint64) *scrub {
	s := &scrub{report: report{Round: round}, logger: w.Logger}
	through, started := w.Store.Stamp().Index, time.Now()
	s.steps = []step{
		// A checkpoint that began before the deletion must not write it under the new key.
		{"checkpoint", func(context.Context) error { return w.Store.Checkpoint() }},
		{"new key", func(context.Context) error {
			s.BytesBefore = w.Dir.SealedBytes()
			return w.Dir.AddEpoch()
		}},
		{"store", func(ctx context.Context) error {
			return withinRoom(ctx, func() (uint64, bool) { return datadir.FreeBytes(w.Dir.Path(".")) }, w.Store.Reseal)
		}},
		{"log", func(ctx context.Context) error { return cluster.Raft(w.Path.Member()).Reseal(ctx, through) }},
		{"old keys", func(context.Context) error {
			if err := w.Dir.DestroyOldEpochs(); err != nil {
				return err
			}
			s.Epoch, s.BytesAfter = w.Dir.Keyring.Epochs()[0], w.Dir.SealedBytes()
			w.Logger.Info("resealed, and destroyed the old keys", "round", round, "epoch", s.Epoch,
				"bytes_before", s.BytesBefore, "bytes_after", s.BytesAfter, "took", time.Since(started).Round(time.Millisecond))
			return nil
		}},
	}
	return s
}

// run goes on from the step that last failed.
func (s *scrub) run(ctx context.Context) error {
	for ; len(s.steps) > 0; s.steps = s.steps[1:] {
		if err := s.steps[0].take(ctx); err != nil {
			return err
		}
		s.logger.Debug("resealing", "round", s.Round, "finished", s.steps[0].name)
	}
	return nil
}

const (
	// reserveBytes, or half of what was free if that is less, is left to the log and to checkpoints.
	reserveBytes = 256 << 20
	// roomCheckEvery is often enough that no disk writes the reserve in between.
	roomCheckEvery = 20 * time.Millisecond
)

var errNoRoom = errors.New("the disk has no room for a copy of the live data; free some space")

// withinRoom gives up a copy before it fills the disk, since a member that cannot write its log stops.
func withinRoom(ctx context.Context, free func() (uint64, bool), copyStore func(context.Context) error) error {
	atStart, known := free()
	if !known {
		return copyStore(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	copied, check := make(chan error, 1), time.Tick(roomCheckEvery)
	go func() { copied <- copyStore(ctx) }()
	for {
		select {
		case err := <-copied:
			if errors.Is(err, context.Canceled) {
				return context.Cause(ctx)
			}
			return err
		case <-check:
			if now, known := free(); known && now < min(reserveBytes, atStart/2) {
				cancel(errNoRoom)
			}
		}
	}
}
