package reseal

import (
	"context"
	"log/slog"
	"time"

	"folkmoot/node/internal/core/cluster"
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
		{"store", w.Store.Reseal},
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
