package ttlstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// formatVersion covers the file and the snapshot stream. Format 1 is the same without headers.
const formatVersion = 2

// Every key is a number, and every value is sealed with its bucket and number
// as associated data. The format version alone is in the clear.
var (
	recordsBucket = []byte("records") // the index's entries, so that a start opens no value
	valuesBucket  = []byte("values")
	blocksBucket  = []byte("blocks")
	metaBucket    = []byte("meta")
	formatKey     = []byte("format")
)

// The numbers in the meta bucket.
const summaryNumber, tombstonesNumber = 0, 1

// bbolt answers a damaged meta page by going back, without a word, to the transaction before.
var errRolledBack = fmt.Errorf("%w: its last checkpoint is gone", ErrDamaged)

type file struct {
	db     *bolt.DB
	sealer Sealer
	// viewed is read-locked by each view. Closing db would wait for them too, but stall a view that is just starting.
	viewed sync.RWMutex
}

func openFile(path string, sealer Sealer) (*file, error) {
	opts := &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, NoStatistics: true}
	if strconv.IntSize == 64 && runtime.GOOS != "windows" {
		// Growing the map waits for every open view. Windows would grow the file too.
		opts.InitialMmapSize = 64 << (strconv.IntSize/2 - 2)
	}
	var db *bolt.DB
	err := guardPages(func() (err error) {
		db, err = bolt.Open(path, 0o600, opts)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.AllocSize = 1 << 20
	f := &file{db: db, sealer: sealer}
	if err := guardPages(f.ensureFormat); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return f, nil
}

// guardPages reports broken pages as ErrDamaged. bbolt panics at a page that
// makes no sense, and faults at one past the end of the file.
func guardPages(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: a page is missing or broken: %v", ErrDamaged, cause)
		}
	}()
	err = read()
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) || errors.Is(err, bolterrors.ErrVersionMismatch) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// ensureFormat prepares a new file, and refuses one of a later format.
func (f *file) ensureFormat() error {
	var empty bool
	err := f.db.View(func(tx *bolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			empty = true
			return nil
		}
		if meta := tx.Bucket(metaBucket); meta != nil {
			if version, err := strconv.ParseUint(string(meta.Get(formatKey)), 10, 64); err == nil {
				return checkFormat(version)
			}
		}
		return fmt.Errorf("%w: it names no format", ErrDamaged)
	})
	if err != nil || !empty {
		return err
	}
	_, err = f.update(func(w *writer) error {
		for _, name := range [][]byte{recordsBucket, valuesBucket, blocksBucket, metaBucket} {
			if _, err := w.tx.CreateBucket(name); err != nil {
				return err
			}
		}
		w.putSummary(newState(f, 1), 0)
		return nil
	})
	return err
}

func checkFormat(version uint64) error {
	if version < 1 || version > formatVersion {
		return fmt.Errorf("store format %d is not one that this version reads (1 to %d): run the version that wrote it, or a later one", version, formatVersion)
	}
	return nil
}

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 8), n) }

const associatedBytes = 9

// appendAssociated ends with the number's key.
func appendAssociated(dst, bucket []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, bucket[0]), n)
}

func (f *file) open(bucket []byte, n uint64, sealed []byte) ([]byte, error) {
	return f.openInto(nil, make([]byte, 0, associatedBytes), bucket, n, sealed)
}

// openInto is open with buffers to reuse, for the plain bytes and for the associated data.
func (f *file) openInto(plain, associated, bucket []byte, n uint64, sealed []byte) ([]byte, error) {
	plain, err := f.sealer.Open(plain[:0], sealed, appendAssociated(associated[:0], bucket, n))
	if err != nil {
		return nil, fmt.Errorf("%w: number %d in %s: %w", ErrDamaged, n, bucket, err)
	}
	return plain, nil
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
