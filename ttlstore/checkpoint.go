package ttlstore

import (
	"fmt"
	"maps"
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
	// The ids of the file's records that have gone. Those that are large get no tombstone.
	died, diedLarge []uint64
	bytes           int64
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
	case was.Size > maxTombstoneBytes:
		delete(b.amended, was.id)
		b.diedLarge = append(b.diedLarge, was.id)
	default:
		delete(b.amended, was.id)
		b.died = append(b.died, was.id)
	}
	switch {
	case now == nil:
	case now.id < b.firstID:
		b.amended[now.id] = now
	case now.id-b.firstID < uint64(len(b.fresh)):
		b.fresh[now.id-b.firstID] = now
	default:
		b.fresh = append(b.fresh, now)
	}
}

func (s *Store) checkpointLoop() {
	ticker := time.NewTicker(s.opts.CheckpointEvery)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
		case <-s.hurry:
		}
		if s.Checkpoint() != nil {
			return // the next Apply reports it
		}
	}
}

// Checkpoint makes every change applied so far durable, in one transaction.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()

	s.mu.Lock()
	s.trim() // in a store that is no longer written, nothing else does
	st, work, failure := s.state.Load(), s.pending, s.failure
	s.pending, s.inFlight = newBacklog(st.nextID()), work.bytes
	s.mu.Unlock()
	if failure != nil || work.bytes == 0 && st.stamp == s.written && len(s.tombstones.ids) == 0 {
		return failure
	}
	tombstones, swept := s.tombstones.after(work.died, names(st).Len())
	slices.Sort(work.diedLarge)
	swept = merged(swept, work.diedLarge)

	var journalSum uint64
	write := func(w *writer) error {
		w.remove(swept)
		w.putBacklog(st, work)
		w.putTombstones(tombstones)
		w.putSummary(st, journalSum)
		return nil
	}
	fileTx, err := st.file.update(func(w *writer) (err error) {
		if w.tx.ID() <= st.fileTx {
			return errRolledBack
		}
		if journalSum, err = w.journalSumAfter(st); err != nil {
			return err
		}
		return write(w)
	})
	if err != nil {
		err = fmt.Errorf("checkpoint to %s: %w", s.path, err)
		s.fail(err)
		return err
	}
	s.written, s.tombstones = st.stamp, tombstones
	s.release(st, fileTx)
	s.draft.write(write)
	return nil
}

func (w *writer) putBacklog(st *state, work backlog) {
	for _, id := range slices.Sorted(maps.Keys(work.amended)) {
		w.putRecord(work.amended[id])
	}
	for _, r := range work.fresh {
		if r != nil {
			w.putRecord(r)
			w.putValue(r.id, st.values[r.id-st.firstID])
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
