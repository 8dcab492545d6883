package replicate

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"folkmoot/ttlstore/bolttx"
)

// maxSharedEntryBytes is the most that an entry may take of pages that it shares with others.
//
// bbolt keeps two to four values on the same pages, however large, and writes them all again when one is
// added. So each plain value of a log is written four or five times. A larger entry gets a bucket of its own, and is written once.
const maxSharedEntryBytes = 2 << 10

// The file has hashicorp/raft-boltdb's layout, but for those buckets: entries in MessagePack, under their indexes.
var (
	entriesBucket, valuesBucket = []byte("logs"), []byte("conf")
	soleEntryKey                = []byte("entry")
	msgpack                     = new(codec.MsgpackHandle)
)

// errNoValue has the text that Raft looks for, so it must reach Raft unwrapped.
var errNoValue = errors.New("not found")

// boltLog keeps entries and named values in a bbolt file. Each change is one transaction, with two syncs.
type boltLog struct {
	db *bbolt.DB
	// The file has blocks up to allocated. Only a write transaction uses these.
	file      *os.File
	allocated int64
}

func openBoltLog(path string) (*boltLog, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	b := &boltLog{db: db}
	if b.file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	err = bolttx.Update(b.db, func(tx *bbolt.Tx) error {
		_, entriesErr := tx.CreateBucketIfNotExists(entriesBucket)
		_, valuesErr := tx.CreateBucketIfNotExists(valuesBucket)
		return errors.Join(entriesErr, valuesErr)
	})
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *boltLog) Close() error { return errors.Join(b.db.Close(), b.file.Close()) }

func indexKey(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

func (b *boltLog) FirstIndex() (uint64, error) { return b.indexAt((*bbolt.Cursor).First) }

func (b *boltLog) LastIndex() (uint64, error) { return b.indexAt((*bbolt.Cursor).Last) }

// indexAt returns zero for an empty log.
func (b *boltLog) indexAt(end func(*bbolt.Cursor) (key, value []byte)) (index uint64, err error) {
	err = bolttx.View(b.db, func(tx *bbolt.Tx) error {
		if key, _ := end(tx.Bucket(entriesBucket).Cursor()); key != nil {
			index = binary.BigEndian.Uint64(key)
		}
		return nil
	})
	return index, err
}

func (b *boltLog) GetLog(index uint64, out *raft.Log) error {
	return bolttx.View(b.db, func(tx *bbolt.Tx) error {
		holder, key := tx.Bucket(entriesBucket), indexKey(index)
		if own := holder.Bucket(key); own != nil {
			holder, key = own, soleEntryKey
		}
		encoded := holder.Get(key)
		if encoded == nil {
			return raft.ErrLogNotFound
		}
		return codec.NewDecoderBytes(encoded, msgpack).Decode(out) // it copies the data
	})
}

// store replaces any entry that has the same index.
func (b *boltLog) store(entries ...*raft.Log) error {
	encoded := borrowBuffer()
	defer encoded.giveBack()
	encoder := codec.NewEncoder(encoded, msgpack)
	return bolttx.Update(b.db, func(tx *bbolt.Tx) error {
		all := tx.Bucket(entriesBucket)
		for _, entry := range entries {
			start := len(*encoded)
			if err := encoder.Encode(entry); err != nil {
				return err
			}
			if err := putEntry(all, indexKey(entry.Index), (*encoded)[start:]); err != nil {
				return err
			}
		}
		return b.allocateAhead(tx.Size(), len(*encoded))
	})
}

// allocateAhead writes zeros past the pages in use, as a wal does for its short appends: see zeros.
func (b *boltLog) allocateAhead(inUse int64, appended int) error {
	if appended > maxZeroedAppend || inUse+2*maxZeroedAppend <= b.allocated || inUse < int64(len(zeros)) {
		return nil
	}
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	from := max(inUse, b.allocated)
	b.allocated = max(from, min(from+int64(len(zeros)), info.Size())) // only bbolt grows the file
	_, err = b.file.WriteAt(zeros[:b.allocated-from], from)
	return err
}

func putEntry(all *bbolt.Bucket, key, encoded []byte) error {
	if err := deleteEntry(all, key); err != nil {
		return err
	}
	if len(encoded) <= maxSharedEntryBytes {
		return all.Put(key, encoded)
	}
	own, err := all.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(soleEntryKey, encoded)
}

func deleteEntry(all *bbolt.Bucket, key []byte) error {
	if err := all.Delete(key); !errors.Is(err, bolterrors.ErrIncompatibleValue) {
		return err
	}
	return all.DeleteBucket(key)
}

func (b *boltLog) DeleteRange(from, to uint64) error {
	return bolttx.Update(b.db, func(tx *bbolt.Tx) error {
		all := tx.Bucket(entriesBucket)
		var doomed [][]byte // a cursor may skip a key after a deletion
		cursor := all.Cursor()
		for key, _ := cursor.Seek(indexKey(from)); key != nil && binary.BigEndian.Uint64(key) <= to; key, _ = cursor.Next() {
			doomed = append(doomed, key)
		}
		for _, key := range doomed {
			if err := deleteEntry(all, key); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *boltLog) set(key string, value []byte) error {
	return bolttx.Update(b.db, func(tx *bbolt.Tx) error { return tx.Bucket(valuesBucket).Put([]byte(key), value) })
}

func (b *boltLog) get(key string) (value []byte, err error) {
	err = bolttx.View(b.db, func(tx *bbolt.Tx) error {
		if value = slices.Clone(tx.Bucket(valuesBucket).Get([]byte(key))); value == nil {
			return errNoValue
		}
		return nil
	})
	return value, err
}
