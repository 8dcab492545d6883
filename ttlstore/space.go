package ttlstore

import (
	"context"
	"errors"
	"math"
	"os"

	"folkmoot/ttlstore/boltfile"
	"folkmoot/ttlstore/sparse"
)

const (
	// shrinkSlackBytes of free pages may stay in the file, since the next checkpoints will want them.
	shrinkSlackBytes = 32 << 20
	// The disk is tight if the store may take less than tightBytes more of it.
	tightBytes = 64 << 20
	// Shorter runs of free pages than leastHoleBytes are left for reuse.
	leastHoleBytes = 16 << 10
	// holesPerStep bounds how long giving space back holds up a checkpoint.
	holesPerStep = 1024
)

// space is how the file's bytes were spent when it was last written. It is guarded by Store.checkpointing.
type space struct {
	used     int64 // by pages that are not free
	unused   int64 // the rest of the file's length
	reusable int64 // the part of that which is not a hole
	// unreturned is the least that has been reusable since the last shrink began. Only more than that is a reason for another.
	unreturned int64
}

// disk is Options.Disk, or a disk without end.
func (s *Store) disk() (free, floor int64) {
	if s.opts.Disk == nil {
		return math.MaxInt64, 0
	}
	return s.opts.Disk()
}

// room returns how much more of the disk the store may take. It may be negative.
func (s *Store) room() int64 {
	free, floor := s.disk()
	return free - floor
}

func (s *Store) tight() bool { return s.room() < tightBytes }

func (s *Store) copyFits() bool {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.measure()
	return s.room() > s.space.used+tightBytes
}

// Reusable returns about how many bytes can be stored before the file takes more of the disk.
// It counts free pages, and dead records that will soon be free pages.
func (s *Store) Reusable() int64 {
	return s.reusable.Load() + max(s.writtenBytes.Load()-s.state.Load().bytes, 0)
}

// measure needs Store.checkpointing. After an error, the figures stay as they were.
func (s *Store) measure() {
	s.warn(s.withFreePages(func(f *os.File, _ []boltfile.Range, used int64) error {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		reusable := max(sparse.Size(s.path)-used, 0)
		s.space = space{used, info.Size() - used, reusable, min(s.space.unreturned, reusable)}
		packs := s.state.Load().file.packs
		live, waste := totals(runs(packs))
		s.reusable.Store(reusable + max(waste-tightWaste(live, packs), 0))
		return nil
	}))
}

func (s *Store) withFreePages(use func(f *os.File, free []boltfile.Range, usedBytes int64) error) error {
	f, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	free, used, err := boltfile.Free(f)
	if err == nil {
		err = use(f, free, used)
	}
	return errors.Join(err, f.Close())
}

// shouldShrink follows a checkpoint of that size. A store that is busy would only grow again, so it keeps more.
func (s *Store) shouldShrink(checkpointBytes int64) bool {
	gained := s.space.reusable - s.space.unreturned
	switch {
	case s.tight():
		return gained > shrinkSlackBytes/4
	case checkpointBytes < s.opts.CheckpointBytes/16:
		return gained > max(s.space.used/4, shrinkSlackBytes)
	}
	return gained > s.space.used+4*shrinkSlackBytes
}

func (s *Store) shrinkLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wasteful:
		}
		if err := s.rewriteAlone(ctx, func() error { return s.shrink(ctx) }); errors.Is(err, ErrDamaged) {
			s.fail(err)
		} else if ctx.Err() == nil {
			s.warn(err)
		}
		if len(s.wasteful) > 0 { // that was said of the file as it was before
			<-s.wasteful
		}
	}
}

// shrink gives free pages back to the file system. Holes need no room. A copy makes the file shorter too, and works on any system.
func (s *Store) shrink(ctx context.Context) error {
	s.checkpointing.Lock()
	s.space.unreturned = s.space.reusable
	f, copyPays := s.state.Load().file, s.space.unused > s.space.used/4
	s.checkpointing.Unlock()
	if !copyPays || !s.copyFits() {
		if err := s.punchFreePages(ctx, f, holes{}); err != nil || !copyPays || !s.copyFits() {
			return err
		}
	}
	if err := s.replaceFile(ctx); !errors.Is(err, errNoRoomForCopy) {
		return err
	}
	return s.punchFreePages(ctx, f, holes{})
}

// holes are the ranges that one piece of work has punched, so that it need not punch them again.
type holes map[boltfile.Range]bool

// punchFreePages turns the file's free pages into holes, where the system can. It waits for the views of earlier transactions.
func (s *Store) punchFreePages(ctx context.Context, f *file, punched holes) error {
	for {
		s.checkpointing.Lock()
		lastTx, err := f.lastTx, s.stillIn(f)
		s.checkpointing.Unlock()
		if err != nil {
			return err
		}
		if err := f.readers.await(ctx, lastTx); err != nil { // a long one must not hold up checkpoints
			return err
		}
		switch more, err := s.punchStep(f, punched); {
		case errors.Is(err, errors.ErrUnsupported):
			return nil
		case err != nil || !more:
			return err
		}
	}
}

func (s *Store) punchStep(f *file, punched holes) (more bool, err error) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if err := s.stillIn(f); err != nil {
		return false, err
	}
	// A view of an earlier transaction may still read pages that the last one lists as free.
	if !f.readers.reachSoon(f.lastTx) {
		return true, nil
	}
	defer s.measure()
	left := holesPerStep
	err = s.withFreePages(func(file *os.File, free []boltfile.Range, _ int64) (err error) {
		for i := 0; i < len(free) && left > 0 && err == nil; i++ {
			if r := free[i]; r.Size >= leastHoleBytes && !punched[r] {
				punched[r], left = true, left-1
				err = sparse.Punch(file, r.At, r.Size)
			}
		}
		return err
	})
	return left == 0, err
}
