package ttlstore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore/bolttx"
	"folkmoot/ttlstore/durable"
)

// resealStepBytes bounds the memory of one step of a reseal, and how long it holds up a checkpoint.
const resealStepBytes = 4 << 20

var errRestoring = errors.New("a snapshot is replacing the store")

func (s *Store) draftPath() string { return s.path + ".resealing" }

// draft is the file that will replace the store's. Steps copy what the old one
// held at the start, and each checkpoint since goes to both, so it never has to
// catch up. It is guarded by Store.checkpointing.
type draft struct {
	from, to *file
	// What is still to be copied.
	ids, blocks numberRange
	err         error
}

type numberRange struct {
	next, last uint64
	done       bool
}

// passed notes that everything up to n has been copied.
func (r *numberRange) passed(n uint64) { r.next, r.done = n+1, n >= r.last }

// Reseal seals all that the store holds afresh, into a new file that replaces
// the old one, while reads and changes go on. That gives free space back, and
// leaves behind whatever was deleted before the call.
//
// It returns once the views of the old file are closed. From then on the store
// needs nothing that was sealed before the call, so those keys may be destroyed.
// After an error or a crash, the store is whole and the call can be repeated.
func (s *Store) Reseal(ctx context.Context) error {
	select {
	case s.resealing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	old, err := s.replaceFile(ctx)
	if old == nil {
		<-s.resealing
		return err
	}
	closed := make(chan error, 1)
	s.running.Go(func() {
		old.viewed.Lock() // never unlocked, so that no later view opens the old file
		closed <- errors.Join(err, old.db.Close())
		<-s.resealing
	})
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// replaceFile returns the old file if the store no longer uses it.
func (s *Store) replaceFile(ctx context.Context) (old *file, err error) {
	d, err := s.beginDraft()
	if err != nil {
		return nil, err
	}
	for old == nil && err == nil {
		old, err = s.advance(ctx, d)
	}
	if old == nil {
		err = errors.Join(fmt.Errorf("reseal %s: %w", s.path, err), d.to.db.Close(), removeIfPresent(s.draftPath()))
	}
	return old, err
}

func (s *Store) beginDraft() (*draft, error) {
	if !s.restoring.TryLock() { // a restore under way may be sealing its file with an earlier key
		return nil, errRestoring
	}
	defer s.restoring.Unlock()
	if err := cmp.Or(s.Checkpoint(), removeIfPresent(s.draftPath())); err != nil {
		return nil, err
	}
	to, err := openFile(s.draftPath(), s.opts.Sealer)
	if err != nil {
		return nil, errors.Join(err, removeIfPresent(s.draftPath()))
	}

	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	d := &draft{from: s.state.Load().file, to: to}
	d.write(func(w *writer) error { return d.read(func(from *bolt.Tx) error { return d.begin(from, w) }) })
	s.draft = d
	return d, nil
}

// begin copies the summary, and notes where the records and the blocks end.
func (d *draft) begin(from *bolt.Tx, w *writer) error {
	summary, err := d.from.readSummary(from)
	if err != nil {
		return err
	}
	w.putSummary(summary)
	d.ids.last = summary.nextID - 1
	if last, _ := from.Bucket(blocksBucket).Cursor().Last(); last != nil {
		d.blocks.last = binary.BigEndian.Uint64(last)
	}
	return nil
}

func (d *draft) read(look func(*bolt.Tx) error) error {
	return guardPages(func() error { return bolttx.View(d.from.db, look) })
}

// write keeps an error to itself, because a draft that fails must not fail the store.
func (d *draft) write(change func(*writer) error) {
	if d != nil && d.err == nil {
		d.err = d.to.update(change)
	}
}

// advance copies one step, and after the last puts the draft in the old file's place.
func (s *Store) advance(ctx context.Context, d *draft) (old *file, err error) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.mu.Lock()
	d.err = cmp.Or(d.err, s.failure, ctx.Err())
	s.mu.Unlock()
	if s.state.Load().file != d.from {
		d.err = errRestoring
	}
	d.write(func(w *writer) error {
		return d.read(func(from *bolt.Tx) error { return d.copyStep(from, w) })
	})
	if d.err == nil && !d.blocks.done {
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

// copyStep copies the records first, and then the blocks.
func (d *draft) copyStep(from *bolt.Tx, w *writer) error {
	room, err := d.copyRecords(from, w, resealStepBytes)
	if err != nil || !d.ids.done {
		return err
	}
	return d.copyBlocks(from, w, room)
}

// copyRecords goes by id, not by pack, since the cleaner may merge packs between two steps.
func (d *draft) copyRecords(from *bolt.Tx, w *writer, room int) (left int, err error) {
	packs, values := packReader{file: d.from, tx: from}, valueReader{}
	for !d.ids.done {
		p := d.from.packFrom(d.ids.next)
		if p == nil {
			d.ids.done = true
			break
		}
		if err := packs.readKnown(*p); err != nil {
			return 0, err
		}
		for _, e := range packs.live {
			if e.id < d.ids.next || e.id > d.ids.last {
				continue
			}
			if room <= 0 {
				d.ids.next = e.id
				return 0, nil
			}
			var value []byte
			if (&decoder{rest: e.encoded}).record(e.id).Size > 0 {
				if value, err = values.read(d.from, from, e.id); err != nil {
					return 0, err
				}
			}
			w.putEntry(e, value)
			room -= len(value) + len(e.encoded) + recordOverheadBytes
		}
		d.ids.passed(p.last)
	}
	return room, nil
}

func (d *draft) copyBlocks(from *bolt.Tx, w *writer, room int) error {
	cursor := from.Bucket(blocksBucket).Cursor()
	for key, sealed := cursor.Seek(numberKey(d.blocks.next)); len(key) == idBytes; key, sealed = cursor.Next() {
		number := binary.BigEndian.Uint64(key)
		if room <= 0 || d.blocks.done {
			return nil
		}
		data, err := d.from.open(nil, blocksBucket, number, sealed)
		if err != nil {
			return err
		}
		w.put(blocksBucket, number, data)
		d.blocks.passed(number)
		room -= len(sealed) + recordOverheadBytes
	}
	d.blocks.done = true
	return nil
}

// moveTo needs mu. Record ids are the same in both files, so index and cache stay as they are.
func (s *Store) moveTo(f *file) {
	next := s.state.Load().fork()
	next.file, next.fileTx = f, f.lastTx
	s.state.Store(next)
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
