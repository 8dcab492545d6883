package ttlstore

import (
	"bytes"
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// resealStepBytes bounds the memory of one step of a reseal, and how long it holds up a checkpoint.
const resealStepBytes = 4 << 20

// traversal goes through all that a file held when it began: the packs, then the large values, then the blocks.
// Checkpoints and the cleaner may change the file between its steps.
type traversal struct {
	from               *file
	ids, large, blocks numberRange // still to be read
}

type numberRange struct {
	next, last uint64
	done       bool
}

// passed notes that everything up to n has been read.
func (r *numberRange) passed(n uint64) { r.next, r.done = n+1, n >= r.last }

// beginTraversal also returns the file's summary. It needs Store.checkpointing, as each step does.
func beginTraversal(f *file) (t *traversal, summary fileSummary, err error) {
	t = &traversal{from: f}
	err = f.read(func(tx *bolt.Tx) (err error) {
		if last, sealed := tx.Bucket(blocksBucket).Cursor().Last(); last != nil {
			t.blocks.last = binary.BigEndian.Uint64(last)
			if _, err := f.open(nil, blocksBucket, t.blocks.last, sealed); err != nil { // see readBucket
				return err
			}
		}
		summary, err = f.readSummary(tx)
		return err
	})
	t.ids.last, t.large.last = summary.nextID-1, summary.nextID-1
	return t, summary, err
}

func (t *traversal) done() bool { return t.blocks.done }

// portion is what one step has read and opened.
type portion struct {
	packs         []uint64 // their last ids
	records       []opened // all that are alive in those packs
	large, blocks []opened
	bytes         int
}

// opened is a value with its number. A record also has its index entry, and no value if that is large.
type opened struct {
	packEntry
	value []byte
}

func (p *portion) add(to *[]opened, o opened) {
	*to, p.bytes = append(*to, o), p.bytes+len(o.encoded)+len(o.value)+recordOverheadBytes
}

func (p *portion) full() bool { return p.bytes >= resealStepBytes }

// step reads the next portion.
func (t *traversal) step() (p portion, err error) {
	err = t.from.read(func(tx *bolt.Tx) error {
		if err := t.readPacks(tx, &p); err != nil {
			return err
		}
		err := p.readBucket(tx.Bucket(largeBucket), &t.large, &p.large, func(id uint64, _ []byte) ([]byte, error) {
			return new(valueReader).read(t.from, tx, id)
		})
		if err != nil {
			return err
		}
		return p.readBucket(tx.Bucket(blocksBucket), &t.blocks, &p.blocks, func(n uint64, sealed []byte) ([]byte, error) {
			return t.from.open(nil, blocksBucket, n, sealed)
		})
	})
	return p, err
}

// readPacks goes by id, since the cleaner may merge packs between two steps. So a pack may have records that were read before.
func (t *traversal) readPacks(tx *bolt.Tx, p *portion) error {
	packs, values := packReader{file: t.from, tx: tx}, valueReader{}
	for !t.ids.done && !p.full() {
		next := t.from.packFrom(t.ids.next)
		if t.ids.done = next == nil; t.ids.done {
			break
		}
		err := packs.readKnown(*next)
		for i := 0; i < len(packs.live) && err == nil; i++ {
			record := opened{packEntry: packEntry{packs.live[i].id, bytes.Clone(packs.live[i].encoded)}}
			if size := (&decoder{rest: record.encoded}).record(record.id).Size; size > 0 && size <= maxPackedValueBytes {
				record.value, err = values.read(t.from, tx, record.id)
			}
			p.add(&p.records, record)
		}
		if err != nil {
			return err
		}
		p.packs = append(p.packs, next.last)
		t.ids.passed(next.last)
	}
	return nil
}

// readBucket also opens the value whose key ends the range, since the seal proves the key.
// A damaged key would otherwise pass for the end, and all the values behind it would be lost.
func (p *portion) readBucket(b *bolt.Bucket, r *numberRange, to *[]opened, open func(n uint64, sealed []byte) ([]byte, error)) error {
	cursor := b.Cursor()
	for key, sealed := cursor.Seek(numberKey(r.next)); !r.done && !p.full(); key, sealed = cursor.Next() {
		if r.done = key == nil; r.done {
			break
		}
		if len(key) != idBytes {
			return fmt.Errorf("%w: a value has no number", ErrDamaged)
		}
		n := binary.BigEndian.Uint64(key)
		value, err := open(n, sealed)
		if r.done = n > r.last; r.done || err != nil {
			return err
		}
		p.add(to, opened{packEntry{id: n}, value})
		r.passed(n)
	}
	return nil
}

// putPortion seals a portion afresh.
func (w *writer) putPortion(p portion) error {
	for _, record := range p.records {
		w.putEntry(record.packEntry, record.value)
	}
	for _, large := range p.large {
		w.putLarge(large.id, large.value)
	}
	for _, block := range p.blocks {
		w.put(blocksBucket, block.id, block.value)
	}
	return nil
}
