package ttlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// A reseal in place needs room for reserveSteps of its steps, since bbolt reuses the pages that one frees only two steps later.
const reserveSteps = 4

var errRestoring = errors.New("a snapshot is replacing the store")

// Reseal seals all that the store holds afresh, while reads and changes go on, and gives free space back.
// If the disk has room, it writes a new file. Otherwise it rewrites the file in place, a few MiB at a time.
//
// It returns once the views that were open before it ended are closed. From then on the store
// needs nothing that was sealed before the call, so those keys may be destroyed.
// After an error or a crash, the store is whole and the call can be repeated.
func (s *Store) Reseal(ctx context.Context) error {
	return s.rewriteAlone(ctx, func() error {
		if s.copyFits() {
			if err := s.replaceFile(ctx); !errors.Is(err, errNoRoomForCopy) {
				return err
			}
		}
		if err := s.resealInPlace(ctx); err != nil {
			return fmt.Errorf("reseal %s: %w", s.path, err)
		}
		return nil
	})
}

// rewriteAlone runs a reseal or a shrink, once all earlier ones have ended.
func (s *Store) rewriteAlone(ctx context.Context, rewrite func() error) error {
	select {
	case s.rewriting <- struct{}{}:
		defer func() { <-s.rewriting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := cmp.Or(s.awaitReplaced(ctx), s.Checkpoint()); err != nil {
		return err
	}
	defer func() {
		s.checkpointing.Lock()
		defer s.checkpointing.Unlock()
		s.measure()
	}()
	return rewrite()
}

// beginRewrite starts a traversal of the store's file, and calls start before anything else can write it.
func (s *Store) beginRewrite(start func(*traversal, fileSummary) error) error {
	if !s.restoring.TryLock() { // a restore under way may be sealing its file with an earlier key
		return errRestoring
	}
	defer s.restoring.Unlock()
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	t, summary, err := beginTraversal(s.state.Load().file)
	if err != nil {
		return err
	}
	return start(t, summary)
}

// stillIn returns an error unless the store is sound, and f is its file. It needs Store.checkpointing.
func (s *Store) stillIn(f *file) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Load().file != f {
		return errRestoring
	}
	return s.failure
}

// resealInPlace gives back what each step frees before it takes the next, so the file takes no more of the disk as it goes.
func (s *Store) resealInPlace(ctx context.Context) error {
	var t *traversal
	err := s.beginRewrite(func(began *traversal, summary fileSummary) error {
		t = began
		return s.updateOrFail(t.from, func(w *writer) error { w.putSummary(summary); return nil })
	})
	for punched := (holes{}); err == nil; {
		if err = s.punchFreePages(ctx, t.from, punched); err != nil || t.done() {
			break
		}
		err = s.resealStep(t)
	}
	return err
}

func (s *Store) resealStep(t *traversal) error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if err := s.stillIn(t.from); err != nil {
		return err
	}
	p, err := t.step() // damage is found here, before anything is changed
	if err != nil {
		return err
	}
	if free, _ := s.disk(); free < reserveSteps*int64(p.bytes) {
		return fmt.Errorf("the disk must have %d MiB free; free some space", reserveSteps*p.bytes>>20+1)
	}
	return s.updateOrFail(t.from, func(w *writer) error {
		for _, last := range p.packs {
			w.removePack(w.packFrom(last))
		}
		for _, large := range p.large {
			w.removeLarge(large.id)
		}
		return w.putPortion(p)
	})
}

// updateOrFail writes the store's own file. It needs Store.checkpointing.
func (s *Store) updateOrFail(f *file, write func(*writer) error) error {
	err := s.stillIn(f)
	if err == nil {
		err = f.update(write)
		s.fail(err)
	}
	return err
}
