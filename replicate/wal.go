package replicate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/raft"
	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"
)

const (
	maxSegmentBytes = 64 << 20
	// maxFrameBytes is within what raft-wal can read back. A larger entry leaves only its head in the segment.
	maxFrameBytes  = segment.MaxEntrySize / 2
	frameHeadBytes = 8 + 8 + 1 // the index, the term and the type
	// maxKeptBufferBytes is the largest append whose buffer a finished segment may keep.
	maxKeptBufferBytes = 1 << 20
)

// wal keeps entries in raft-wal's segment files, at one sync for each append.
//
// It lists the segments itself, because the library's own WAL type cannot read a log whose
// end it has cut, nor append after a crash between two segments. The list is a sealed value
// beside the votes, so one commit changes the log's shape, and a reseal swaps all of it.
type wal struct {
	files        *segment.Filer
	dir          string
	large        *boltLog
	save         func(list []byte) error
	segmentBytes int64

	// Only the one writer uses these. No segment is appended to after a start, since a torn write may follow its end.
	tail                     types.SegmentWriter
	tailBytes, largestAppend int64

	mu   sync.RWMutex // the writer reads list without it
	list segmentList
}

type segmentList struct {
	First    uint64
	Segments []walSegment
	// Growing says that the last segment's file may hold more than its Last.
	Growing bool
}

type walSegment struct {
	ID, Base, Last uint64

	file types.SegmentWriter
}

// info has no size limit, so the library writes no index, and finds the entries by their frames.
func (s walSegment) info() types.SegmentInfo {
	return types.SegmentInfo{ID: s.ID, BaseIndex: s.Base, MinIndex: s.Base, SizeLimit: math.MaxUint32}
}

func (l segmentList) last() uint64 {
	if n := len(l.Segments); n > 0 && l.Segments[n-1].Last >= l.First {
		return l.Segments[n-1].Last
	}
	return 0
}

// load opens the listed segments. It deletes nothing, since the list may prove to be damaged.
func (w *wal) load(encoded []byte) error {
	var list segmentList
	if err := cbor.Unmarshal(encoded, &list); err != nil {
		return damaged(w.dir, err)
	}
	w.list.First = list.First
	for i, s := range list.Segments {
		name, growing := segment.FileName(s.info()), list.Growing && i == len(list.Segments)-1
		var err error
		if s.file, err = w.files.RecoverTail(s.info()); errors.Is(err, fs.ErrNotExist) || errors.Is(err, types.ErrCorrupt) || errors.Is(err, syscall.EIO) {
			return damaged(w.dir, fmt.Errorf("%s: %w", name, err))
		} else if err != nil {
			return err
		}
		inFile := max(s.file.LastIndex(), s.Base-1)
		if growing {
			var synced uint64
			synced, err = secureTail(w.dir, name)
			s.Last = max(s.Last, inFile, synced)
		}
		if w.list.Segments = append(w.list.Segments, s); inFile < s.Last {
			return damaged(w.dir, fmt.Errorf("%s lacks entry %d", name, inFile+1))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *wal) FirstIndex() (uint64, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return min(w.list.First, w.list.last()), nil
}

func (w *wal) LastIndex() (uint64, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.list.last(), nil
}

func (w *wal) GetLog(index uint64, out *raft.Log) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if index < w.list.First || index > w.list.last() {
		return raft.ErrLogNotFound
	}
	i, _ := slices.BinarySearchFunc(w.list.Segments, index, func(s walSegment, index uint64) int { return cmp.Compare(s.Last, index) })
	frame, err := w.list.Segments[i].file.GetLog(index)
	if err != nil {
		return err
	}
	defer frame.Close()
	if len(frame.Bs) <= frameHeadBytes {
		return w.large.GetLog(index, out)
	}
	*out = raft.Log{Index: index, Term: binary.BigEndian.Uint64(frame.Bs[8:]), Type: raft.LogType(frame.Bs[16]), Data: slices.Clone(frame.Bs[frameHeadBytes:])}
	return nil
}

// append seals each entry straight into its frame, and stores them with one sync.
func (w *wal) append(entries []*raft.Log, seal func(dst []byte, entry *raft.Log) []byte) error {
	if w.tail == nil || w.tailBytes >= w.segmentBytes {
		if err := w.beginSegment(entries[0].Index); err != nil {
			return err
		}
	}
	frames := make([]types.LogEntry, len(entries))
	buffer := borrowBuffer()
	defer buffer.giveBack()
	for i, entry := range entries {
		start := len(*buffer)
		*buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(*buffer, entry.Index), entry.Term)
		*buffer = seal(append(*buffer, byte(entry.Type)), entry)
		if sealed := (*buffer)[start+frameHeadBytes:]; len(sealed) > maxFrameBytes {
			if err := w.large.store(withData(entry, sealed)); err != nil {
				return err
			}
			*buffer = (*buffer)[:start+frameHeadBytes]
		}
		frames[i] = types.LogEntry{Index: entry.Index, Data: (*buffer)[start:]}
	}
	w.tailBytes, w.largestAppend = w.tailBytes+int64(len(*buffer)), max(w.largestAppend, int64(len(*buffer)))
	if err := w.tail.Append(frames); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list.Segments[len(w.list.Segments)-1].Last = w.tail.LastIndex()
	return nil
}

// beginSegment makes the file before it lists it, so that a listed file that is missing is damage.
func (w *wal) beginSegment(base uint64) (err error) {
	if w.tail != nil && w.largestAppend > maxKeptBufferBytes {
		if err := w.reopenTail(); err != nil {
			return err
		}
	}
	fresh := walSegment{ID: rand.Uint64(), Base: base, Last: base - 1}
	if fresh.file, err = w.files.Create(fresh.info()); err != nil {
		return err
	}
	next := w.within(w.list.First, base-1)
	if len(next.Segments) == 0 {
		next.First = base
	}
	next.Segments, next.Growing = append(next.Segments, fresh), true
	if err := w.setList(next); err != nil {
		return errors.Join(err, fresh.file.Close())
	}
	w.tail, w.tailBytes, w.largestAppend = fresh.file, 0, 0
	return nil
}

// reopenTail lets go of the library's buffer, which never shrinks.
func (w *wal) reopenTail() error {
	last := &w.list.Segments[len(w.list.Segments)-1]
	reader, err := w.files.RecoverTail(last.info())
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	writer := w.tail
	last.file, w.tail = reader, nil
	return writer.Close()
}

// DeleteRange takes a range that touches one end of the log.
func (w *wal) DeleteRange(from, to uint64) error {
	next := w.within(w.list.First, from-1)
	if from <= w.list.First {
		next = w.within(to+1, w.list.last())
		next.Growing = w.tail != nil && len(next.Segments) > 0
	}
	if !next.Growing {
		w.tail = nil
	}
	if err := w.setList(next); err != nil {
		return err
	}
	if last, err := w.large.LastIndex(); err != nil || last == 0 {
		return err
	}
	return w.large.DeleteRange(from, to)
}

// within returns the list of a log that has only these entries.
func (w *wal) within(first, last uint64) segmentList {
	next := segmentList{First: first}
	for _, s := range w.list.Segments {
		if s.Last = min(s.Last, last); s.Last >= max(s.Base, first) {
			next.Segments = append(next.Segments, s)
		}
	}
	return next
}

// setList stores the new list of segments, and removes the segments that it no longer has.
func (w *wal) setList(next segmentList) error {
	encoded, err := cbor.Marshal(next)
	if err == nil {
		err = w.save(encoded)
	}
	if err != nil {
		return err
	}
	w.mu.Lock()
	before := w.list.Segments
	w.list = next
	w.mu.Unlock()
	for _, s := range before {
		if !next.has(s.ID) {
			err = errors.Join(err, s.file.Close(), w.files.Delete(s.Base, s.ID))
		}
	}
	return err
}

func (l segmentList) has(id uint64) bool {
	return slices.ContainsFunc(l.Segments, func(s walSegment) bool { return s.ID == id })
}

// sweep removes the segment files that a crash or a reseal has left.
func (w *wal) sweep() error {
	found, err := w.files.List()
	for id, base := range found {
		if !w.list.has(id) {
			err = errors.Join(err, w.files.Delete(base, id))
		}
	}
	return err
}

func (w *wal) close() (err error) {
	for _, s := range w.list.Segments {
		err = errors.Join(err, s.file.Close())
	}
	return err
}
