package ttlstore

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// recordOverheadBytes is about what an unwritten change costs in memory beyond its encoding.
const recordOverheadBytes = 160

// backlog is what the next checkpoint must do to the file's records.
type backlog struct {
	firstID uint64    // the file has never held an id from here on
	fresh   []*Record // by id from firstID; nil if it has gone again
	amended map[uint64]*Record
	died    []edit
	bytes   int64
}

func newBacklog(firstID uint64) backlog {
	return backlog{amended: map[uint64]*Record{}, firstID: firstID}
}

func (b *backlog) note(was, now *Record) {
	b.bytes += recordOverheadBytes
	switch {
	case was == nil || now != nil && now.id == was.id:
	case was.id >= b.firstID:
		b.fresh[was.id-b.firstID] = nil
	default:
		delete(b.amended, was.id)
		b.died = append(doubled(b.died), deathOf(was))
	}
	switch {
	case now == nil:
	case now.id < b.firstID:
		b.amended[now.id] = now
	case now.id-b.firstID < uint64(len(b.fresh)):
		b.fresh[now.id-b.firstID] = now
	default:
		b.fresh = append(doubled(b.fresh), now)
	}
}

func (s *Store) checkpointLoop(ctx context.Context) {
	ticker := time.NewTicker(s.opts.CheckpointEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.hurry:
		}
		if s.Checkpoint() != nil {
			return // the next Apply reports it
		}
	}
}

// Checkpoint makes every change applied so far durable, in one transaction. Then it lets the cleaner take some steps.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()

	s.mu.Lock()
	s.trim() // in a store that is no longer written, nothing else does
	st, work, err := s.state.Load(), s.pending, s.failure
	s.pending, s.inFlight = newBacklog(st.nextID()), work.bytes
	s.mu.Unlock()
	lastTx := st.file.lastTx
	if err == nil && (work.bytes > 0 || st.stamp != s.written) {
		err = s.writeBacklog(st, work)
	}
	var clean bool
	if err == nil {
		clean, err = s.clean(st.file, work.bytes)
	}
	if s.fail(err); err != nil || s.opts.Disk == nil {
		return err
	}
	if st.file.lastTx != lastTx {
		s.measure()
	}
	s.writtenBytes.Store(st.bytes)
	if !clean {
		nudge(s.hurry)
	}
	if (clean || s.tight()) && s.shouldShrink(work.bytes) {
		nudge(s.wasteful)
	}
	return nil
}

func (s *Store) writeBacklog(st *state, work backlog) error {
	edits, summary := work.edits(), fileSummary{summary: st.summary(), nextID: st.nextID()}
	write := func(w *writer) error {
		w.putSummary(summary)
		w.putFresh(st, work.fresh)
		return w.putEdits(edits)
	}
	err := st.file.update(func(w *writer) (err error) {
		if summary.journalSum, err = w.journalSumAfter(st); err != nil {
			return err
		}
		return write(w)
	})
	if err != nil {
		return fmt.Errorf("checkpoint to %s: %w", s.path, err)
	}
	s.written = st.stamp
	s.release(st, st.file.lastTx)
	s.draft.write(write)
	return nil
}

// putFresh writes the records and the blocks that are only in memory.
func (w *writer) putFresh(st *state, fresh []*Record) {
	for few := range slices.Chunk(fresh, PrefetchNames) {
		runtime.KeepAlive(prefetchRecords(few))
		for _, r := range few {
			if r != nil {
				w.putRecord(r, st.values[r.id-st.firstID])
			}
		}
	}
	blocks(st).Scan(func(number uint64, b block) bool {
		if b.data == nil {
			w.delete(blocksBucket, number)
		} else {
			w.put(blocksBucket, number, b.data)
		}
		return true
	})
}

// release lets go of the values and blocks that a checkpoint of done has written.
func (s *Store) release(done *state, fileTx int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.state.Load().fork()
	next.values = slices.Clone(next.values[len(done.values):])
	next.firstID, next.fileTx = done.nextID(), fileTx
	blocks(done).Scan(func(number uint64, written block) bool {
		if b, _ := blocks(next).Get(number); b.version == written.version {
			blocks(next).Delete(number)
		}
		return true
	})
	s.state.Store(next)
	s.inFlight = 0
	s.caughtUp.Broadcast()
}
