package ttlstore

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"

	"folkmoot/ttlstore/durable"
)

// restoreStepBytes bounds the memory of one transaction of a restore.
const restoreStepBytes = 8 << 20

func (s *Store) incomingPath() string { return s.path + ".incoming" }

// Restore replaces the whole store with a snapshot, durably. If the stream is
// cut short or fails its checksums, nothing changes. It waits for open views,
// and new ones wait for it: so never open a view while holding another.
func (s *Store) Restore(snapshot io.Reader) error {
	s.restoring.Lock()
	defer s.restoring.Unlock()
	st, err := s.receive(bufio.NewReaderSize(snapshot, 256<<10))
	if err != nil {
		return errors.Join(fmt.Errorf("restore: %w", err), removeIfPresent(s.incomingPath()))
	}

	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.setFailure(s.swapIn(st))
	}
	return s.failure
}

// receive writes the snapshot to a file of its own.
func (s *Store) receive(snapshot *bufio.Reader) (*state, error) {
	head, body, err := readFrame(snapshot)
	if err != nil {
		return nil, err
	}
	d := decoder{rest: head}
	if err := checkFormat(d.number()); err != nil {
		return nil, err
	}
	if err := removeIfPresent(s.incomingPath()); err != nil {
		return nil, err
	}
	f, err := openFile(s.incomingPath(), s.opts.Sealer)
	if err != nil {
		return nil, err
	}
	// Ids go on from the old state's, so nothing in the cache can be mistaken for a new value.
	in := receiver{snapshot: snapshot, sum: xxhash.New(), want: d.summary(), state: newState(f, s.state.Load().nextID())}
	addFrame(in.sum, head, body)
	in.state.stamp = in.want.stamp
	for err == nil && !in.done {
		err = f.update(in.step)
	}
	return in.state, errors.Join(err, f.db.Close())
}

type receiver struct {
	snapshot *bufio.Reader
	sum      *xxhash.Digest
	want     summary
	state    *state
	done     bool

	journalSum uint64
}

func (in *receiver) step(w *writer) error {
	for size := 0; size < restoreStepBytes; {
		head, body, err := readFrame(in.snapshot)
		if err != nil {
			return err
		}
		st := in.state
		if len(head) == 0 {
			if !bytes.Equal(body, in.sum.Sum(nil)) {
				return fmt.Errorf("%w: the snapshot fails its checksum", ErrDamaged)
			}
			in.done = true
			w.putSummary(fileSummary{st.summary(), st.nextID(), in.journalSum})
			return in.want.check(st)
		}
		addFrame(in.sum, head, body)
		size += len(head) + len(body) + recordOverheadBytes
		d := decoder{rest: head}
		if uint64(names(st).Len()) == in.want.records {
			number := d.number()
			w.put(blocksBucket, number, body)
			in.journalSum += blockDigest(number)
			continue
		}
		r := d.record(st.firstID)
		if r.Size != len(body) || r.valueHash != xxhash.Sum64(body) {
			return fmt.Errorf("%w: a value in the snapshot fails its checksum", ErrDamaged)
		}
		st.firstID++
		if !st.add(r) {
			return fmt.Errorf("%w: the snapshot repeats a name", ErrDamaged)
		}
		w.putRecord(&r, body)
	}
	return nil
}

func readFrame(r *bufio.Reader) (head, body []byte, err error) {
	if head, err = readSized(r); err == nil {
		body, err = readSized(r)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return head, body, err
}

// readSized grows its buffer as bytes arrive, so a wrong length allocates nothing.
func readSized(r *bufio.Reader) ([]byte, error) {
	n, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if n <= uint64(r.Size()) {
		data := make([]byte, n)
		_, err = io.ReadFull(r, data)
		return data, err
	}
	var data bytes.Buffer
	_, err = io.CopyN(&data, r, int64(min(n, math.MaxInt64)))
	return data.Bytes(), err
}

// swapIn closes the old file first, which waits for its views, because Windows
// cannot replace a file that is open.
func (s *Store) swapIn(st *state) (err error) {
	if err := s.state.Load().file.db.Close(); err != nil {
		return err
	}
	if err := durable.Rename(s.incomingPath(), s.path); err != nil {
		return err
	}
	if st.file, err = st.file.reopen(s.path); err != nil {
		return err
	}
	s.adopt(st)
	return nil
}
