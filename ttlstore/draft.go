package ttlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"folkmoot/ttlstore/durable"
)

var errNoRoomForCopy = errors.New("the disk has no room for a copy of the live data")

func (s *Store) draftPath() string { return s.path + ".resealing" }

// draft is the file that will replace the store's. Steps copy what the old one
// held at the start, and each checkpoint since goes to both, so it never has to
// catch up. It is guarded by Store.checkpointing.
type draft struct {
	*traversal
	to  *file
	err error
}

// replaceFile copies the store into a new file, and closes the old one once its views are closed.
func (s *Store) replaceFile(ctx context.Context) error {
	d, err := s.beginDraft()
	if err != nil {
		return err
	}
	var old *file
	for old == nil && err == nil {
		old, err = s.advance(ctx, d)
	}
	if old == nil {
		return errors.Join(fmt.Errorf("copy %s: %w", s.path, err), d.to.db.Close(), removeIfPresent(s.draftPath()))
	}
	closed := make(chan struct{})
	s.replaced = closed
	s.running.Go(func() {
		defer close(closed)
		// Closing would wait for the views too, but stall one that is just starting.
		_ = old.readers.await(context.Background(), math.MaxInt)
		s.warn(old.db.Close())
	})
	return cmp.Or(err, s.awaitReplaced(ctx))
}

// awaitReplaced returns once no view has a file that was replaced.
func (s *Store) awaitReplaced(ctx context.Context) error {
	if s.replaced == nil {
		return nil
	}
	select {
	case <-s.replaced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) beginDraft() (d *draft, err error) {
	err = s.beginRewrite(func(t *traversal, summary fileSummary) error {
		if err := removeIfPresent(s.draftPath()); err != nil {
			return err
		}
		to, err := openFile(s.draftPath(), s.opts.Sealer)
		if err != nil {
			return errors.Join(err, removeIfPresent(s.draftPath()))
		}
		d = &draft{traversal: t, to: to}
		d.write(func(w *writer) error { w.putSummary(summary); return nil })
		s.draft = d
		return nil
	})
	return d, err
}

// write keeps an error to itself, because a draft that fails must not fail the store.
func (d *draft) write(change func(*writer) error) {
	if d != nil && d.err == nil {
		d.err = d.to.update(change)
	}
}

// copyStep leaves out the records that the draft has already, from an earlier step or from a checkpoint.
func (d *draft) copyStep(w *writer) error {
	wanted := d.ids
	p, err := d.step()
	if err != nil {
		return err
	}
	p.records = slices.DeleteFunc(p.records, func(r opened) bool { return r.id < wanted.next || r.id > wanted.last })
	return w.putPortion(p)
}

// advance copies one step, and after the last puts the draft in the old file's place.
// It returns the old file if the store no longer uses it.
func (s *Store) advance(ctx context.Context, d *draft) (old *file, err error) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if d.err = cmp.Or(s.stillIn(d.from), d.err, ctx.Err()); d.err == nil && s.room() < 0 {
		d.err = errNoRoomForCopy
	}
	if d.write(d.copyStep); d.err == nil && !d.done() {
		return nil, nil
	}
	s.draft = nil
	switch {
	case d.err != nil:
		return nil, d.err
	case runtime.GOOS == "windows":
		return d.from, s.swapClosed(d)
	}
	if err := os.Rename(s.draftPath(), s.path); err != nil {
		return nil, err
	}
	if err = durable.SyncDir(filepath.Dir(s.path)); err != nil {
		s.fail(err) // a power cut could bring back the old file, without later checkpoints
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(d.to)
	return d.from, err
}

// moveTo needs checkpointing and mu. Record ids are the same in both files, so index and cache stay as they are.
func (s *Store) moveTo(f *file) {
	next := s.state.Load().fork()
	next.file, next.fileTx = f, f.lastTx
	s.state.Store(next)
	s.space.unreturned = 0
}

// swapClosed is for Windows, which cannot rename a file that is open. Everything waits for the open views.
func (s *Store) swapClosed(d *draft) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	moving := errors.Join(d.to.db.Close(), d.from.db.Close())
	if moving == nil {
		moving = os.Rename(s.draftPath(), s.path)
	}
	whole := d.to
	if moving != nil {
		whole = d.from
	}
	f, err := whole.reopen(s.path)
	if err != nil {
		s.setFailure(err)
		return err
	}
	s.moveTo(f)
	return moving
}
