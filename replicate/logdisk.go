package replicate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	"github.com/hashicorp/raft-wal/segment"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	logFile  = "raft.db"
	logDraft = logFile + ".resealing"

	// The Raft library names these three.
	termKey      = "CurrentTerm"
	voteTermKey  = "LastVoteTerm"
	candidateKey = "LastVoteCand"

	ownerKey  = "Owner"
	markerKey = "Marker"
	// segmentsKey is there if the entries are in a wal. It belongs to the file, so a reseal does not copy it.
	segmentsKey = "Segments"
)

// valueKeys is every key beside the entries. A reseal must copy them all.
var valueKeys = []string{termKey, voteTermKey, candidateKey, ownerKey, markerKey}

// logDisk is a boltLog, and perhaps a wal for the entries, with everything in
// them sealed. That is also the checksum that they lack.
type logDisk struct {
	bolt    *boltLog
	entries entryStore
	sealer  Sealer
}

type entryStore interface {
	FirstIndex() (uint64, error)
	LastIndex() (uint64, error)
	GetLog(index uint64, out *raft.Log) error
	DeleteRange(from, to uint64) error
}

// logOptions say where a log is, and how a new one is kept.
type logOptions struct {
	dir        string
	sealer     Sealer
	limitBytes int64
	store      LogStore
}

func openLogDisk(o logOptions, name string) (logDisk, error) {
	disk, err := openBolt(o.dir, name, o.sealer)
	if err != nil {
		return disk, err
	}
	if err := disk.openEntries(o); err != nil {
		return disk, errors.Join(err, disk.close())
	}
	return disk, nil
}

// openEntries gives the choice of store only to a file that holds nothing yet.
func (d *logDisk) openEntries(o logOptions) error {
	w := &wal{
		files: segment.NewFiler(o.dir, segmentFiles{}), dir: o.dir, large: d.bolt, segmentBytes: min(o.limitBytes/4, maxSegmentBytes),
		save: func(list []byte) error { return d.put(segmentsKey, list) },
	}
	switch list, err := d.get(segmentsKey); {
	case err == nil:
		d.entries = w
		return w.load(list)
	case !errors.Is(err, errNoValue):
		return damaged(o.dir, err)
	}
	if values, err := d.readValues(); o.store != WAL || err != nil || len(values) > 0 {
		return nil
	}
	d.entries = w
	return w.setList(segmentList{})
}

func (d logDisk) store() LogStore {
	if _, ok := d.entries.(*wal); ok {
		return WAL
	}
	return Bolt
}

func (d logDisk) sweep() error {
	if w, ok := d.entries.(*wal); ok {
		return w.sweep()
	}
	return nil
}

func (d logDisk) close() (err error) {
	if w, ok := d.entries.(*wal); ok {
		err = w.close()
	}
	return errors.Join(err, d.bolt.Close())
}

func openBolt(dir, name string, sealer Sealer) (logDisk, error) {
	disk := logDisk{sealer: sealer}
	err := survive(func() (err error) {
		disk.bolt, err = openBoltLog(filepath.Join(dir, name))
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return disk, fmt.Errorf("another process is using %s; stop it, or choose another --data-dir", dir)
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch), errors.Is(err, errBadPage):
		return disk, damaged(dir, err)
	case err != nil:
		return disk, fmt.Errorf("open %s: %w", logFile, err)
	}
	disk.entries = disk.bolt
	return disk, nil
}

var errBadPage = errors.New(logFile + " has a malformed page")

// survive turns bbolt's panics and memory faults on a damaged file into errors.
func survive(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errBadPage
		}
	}()
	return read()
}

func entryContext(entry *raft.Log) []byte {
	associated := append(make([]byte, 0, 32), "raft entry"...)
	associated = binary.BigEndian.AppendUint64(associated, entry.Index)
	associated = binary.BigEndian.AppendUint64(associated, entry.Term)
	return append(associated, byte(entry.Type))
}

func valueContext(key string) []byte { return []byte("raft value " + key) }

func (d logDisk) seal(dst []byte, entry *raft.Log) []byte {
	return d.sealer.Seal(dst, entry.Data, entryContext(entry))
}

func withData(entry *raft.Log, data []byte) *raft.Log {
	return &raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: data}
}

func (d logDisk) append(entries []*raft.Log) error {
	if w, ok := d.entries.(*wal); ok {
		return survive(func() error { return w.append(entries, d.seal) })
	}
	sealed := make([]*raft.Log, len(entries))
	buffer := borrowBuffer()
	defer buffer.giveBack()
	for i, entry := range entries {
		start := len(*buffer)
		*buffer = d.seal(*buffer, entry)
		sealed[i] = withData(entry, (*buffer)[start:])
	}
	return survive(func() error { return d.bolt.store(sealed...) })
}

func (d logDisk) read(index uint64) (*raft.Log, error) {
	var stored raft.Log
	if err := survive(func() error { return d.entries.GetLog(index, &stored) }); err != nil {
		return nil, fmt.Errorf("log entry %d cannot be read: %w", index, err)
	}
	entry := &raft.Log{Index: index, Term: stored.Term, Type: stored.Type}
	var err error
	if entry.Data, err = d.sealer.Open(nil, stored.Data, entryContext(entry)); err != nil {
		return nil, fmt.Errorf("log entry %d fails its check: %w", index, err)
	}
	return entry, nil
}

func (d logDisk) bounds() (first, last uint64, err error) {
	err = survive(func() (err error) {
		if first, err = d.entries.FirstIndex(); err == nil {
			last, err = d.entries.LastIndex()
		}
		return err
	})
	return first, last, err
}

func (d logDisk) set(key string, value []byte) error {
	if !slices.Contains(valueKeys, key) {
		return fmt.Errorf("%s is not among the values that %s keeps", key, logFile)
	}
	return d.put(key, value)
}

func (d logDisk) put(key string, value []byte) error {
	return survive(func() error { return d.bolt.set(key, d.sealer.Seal(nil, value, valueContext(key))) })
}

func (d logDisk) get(key string) ([]byte, error) {
	var sealed []byte
	err := survive(func() (err error) {
		sealed, err = d.bolt.get(key)
		return err
	})
	if err != nil {
		return nil, err
	}
	value, err := d.sealer.Open(nil, sealed, valueContext(key))
	if err != nil {
		return nil, fmt.Errorf("%s in %s fails its check: %w", key, logFile, err)
	}
	return value, nil
}

func (d logDisk) readValues() (map[string][]byte, error) {
	values := map[string][]byte{}
	for _, key := range valueKeys {
		if value, err := d.get(key); err == nil {
			values[key] = value
		} else if !errors.Is(err, errNoValue) {
			return nil, err
		}
	}
	return values, nil
}

const maxKeptAppendBytes = 2 << 20

// buffer holds sealed entries on their way to the disk. It can be reused, because neither log store keeps what it is given.
type buffer []byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrowBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) Write(data []byte) (int, error) {
	*b = append(*b, data...)
	return len(data), nil
}

func (b *buffer) giveBack() {
	if *b = (*b)[:0]; cap(*b) <= maxKeptAppendBytes {
		buffers.Put(b)
	}
}
