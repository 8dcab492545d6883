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
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"folkmoot/ttlstore/bolttx"
)

// formatVersion covers the file and the snapshot stream. A stream of format 1 is the same without headers.
const formatVersion = 2

// Every key in these buckets is a number. Each sealed message has its number, and the first
// letter of its bucket or of its key in a pack, as associated data. The format version is in the clear.
var (
	packsBucket   = []byte("packs")
	patchesBucket = []byte("patches") // under the number of their pack
	largeBucket   = []byte("large")   // the values that are too large for a pack
	blocksBucket  = []byte("blocks")
	metaBucket    = []byte("meta")
	buckets       = [][]byte{packsBucket, patchesBucket, largeBucket, blocksBucket, metaBucket}

	formatKey = []byte("format") // in the meta bucket, beside the summary
)

const summaryNumber = 0

// OlderFormatError reports a file that must be converted before it can be opened. The file is left as it was.
type OlderFormatError struct {
	// Stamp is that of the file's last checkpoint.
	Stamp Stamp
}

func (*OlderFormatError) Error() string {
	return "the store has an older format, and must be converted"
}

// bbolt answers a damaged meta page by going back, without a word, to the transaction before.
var errRolledBack = fmt.Errorf("%w: its last checkpoint is gone", ErrDamaged)

type file struct {
	db      *bolt.DB
	sealer  Sealer
	readers readers

	// Only the file's one writer uses these.
	packs     []pack // in order
	lastTx    int
	cleanedTx int // the cleaner's last
}

func openFile(path string, sealer Sealer) (*file, error) {
	opts := &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, NoStatistics: true}
	if strconv.IntSize == 64 && runtime.GOOS != "windows" {
		// Growing the map waits for every open view. Windows would grow the file too.
		opts.InitialMmapSize = 64 << (strconv.IntSize/2 - 2)
	}
	var db *bolt.DB
	err := guardPages(func() (err error) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 && info.Size() < 2*int64(os.Getpagesize()) {
			return fmt.Errorf("%w: it ends within its meta pages", ErrDamaged) // for which bbolt has no error of its own
		}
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

// reopen opens a file that was closed, and has been renamed to path.
func (f *file) reopen(path string) (*file, error) {
	opened, err := openFile(path, f.sealer)
	if err == nil {
		opened.packs, opened.lastTx = f.packs, f.lastTx
	}
	return opened, err
}

// guardPages reports broken pages as ErrDamaged. bbolt panics at a page that
// makes no sense, and faults at one past the end of the file.
func guardPages(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }: // a fault, which Go words as a nil pointer
			err = fmt.Errorf("%w: the file is cut short, or the disk cannot read a page of it", ErrDamaged)
		default:
			err = fmt.Errorf("%w: a page is missing or broken: %v", ErrDamaged, cause)
		}
	}()
	err = read()
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) || errors.Is(err, bolterrors.ErrVersionMismatch) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

func (f *file) read(look func(*bolt.Tx) error) error {
	return guardPages(func() error { return bolttx.View(f.db, look) })
}

// ensureFormat prepares a new file, and refuses one of another format.
func (f *file) ensureFormat() error {
	var empty bool
	err := bolttx.View(f.db, func(tx *bolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			empty = true
			return nil
		}
		if meta := tx.Bucket(metaBucket); meta != nil {
			if version, err := strconv.ParseUint(string(meta.Get(formatKey)), 10, 64); err == nil {
				return f.checkFormat(tx, version)
			}
		}
		return fmt.Errorf("%w: it names no format", ErrDamaged)
	})
	if err != nil || !empty {
		return err
	}
	return f.update(func(w *writer) error {
		for _, name := range buckets {
			if _, err := w.tx.CreateBucket(name); err != nil {
				return err
			}
		}
		w.putSummary(fileSummary{nextID: 1})
		return w.tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(formatVersion)))
	})
}

// checkFormat relies on every format's summary beginning with the stamp.
func (f *file) checkFormat(tx *bolt.Tx, version uint64) error {
	if err := checkFormat(version); err != nil || version == formatVersion {
		return err
	}
	last, err := f.readSummary(tx)
	if err != nil {
		return err
	}
	return &OlderFormatError{Stamp: last.stamp}
}

func (f *file) readSummary(tx *bolt.Tx) (fileSummary, error) {
	plain, err := f.open(nil, metaBucket, summaryNumber, tx.Bucket(metaBucket).Get(numberKey(summaryNumber)))
	return (&decoder{rest: plain}).fileSummary(), err
}

func checkFormat(version uint64) error {
	if version < 1 || version > formatVersion {
		return fmt.Errorf("store format %d is not one that this version reads (1 to %d): run the version that wrote it, or a later one", version, formatVersion)
	}
	return nil
}

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, idBytes), n) }

func appendAssociated(dst, kind []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, kind[0]), n)
}

// open appends to dst the message that was sealed under kind and n.
func (f *file) open(dst, kind []byte, n uint64, sealed []byte) ([]byte, error) {
	plain, err := f.sealer.Open(dst, sealed, appendAssociated(make([]byte, 0, 1+idBytes), kind, n))
	if err != nil {
		return nil, fmt.Errorf("%w: number %d in %s: %w", ErrDamaged, n, kind, err)
	}
	return plain, nil
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
