package ttlstore

import "encoding/binary"

// The journal holds numbered blocks outside the index, so that a long history
// costs no memory.

// Block returns the journal's first block whose number is at least from, or
// nil data if there is none. The caller must not modify data.
func (v *View) Block(from uint64) (number uint64, data []byte, err error) {
	err = guardPages(func() (err error) {
		var sealed []byte
		if number, sealed, data = v.seekBlock(from); sealed != nil {
			data, err = v.state.file.open(nil, blocksBucket, number, sealed)
		}
		return err
	})
	return number, data, err
}

// seekBlock finds a block either on disk, still sealed, or in memory.
func (v *View) seekBlock(from uint64) (number uint64, sealed, data []byte) {
	blocks(v.state).Ascend(from, func(n uint64, b block) bool {
		number, data = n, b.data
		return data == nil
	})
	cursor := v.disk.Bucket(blocksBucket).Cursor()
	for key, sealed := cursor.Seek(numberKey(from)); len(key) == 8; key, sealed = cursor.Next() {
		n := binary.BigEndian.Uint64(key)
		if data != nil && n >= number {
			break
		}
		if _, deleted := blocks(v.state).Get(n); !deleted {
			return n, sealed, nil
		}
	}
	return number, nil, data
}

// PutBlock adds or replaces a block of the journal. Empty data removes it.
func (tx *Tx) PutBlock(number uint64, data []byte) {
	tx.record("", change{kind: putBlock, tag: number, value: data})
}

// DeleteBlock removes a block from the journal.
func (tx *Tx) DeleteBlock(number uint64) {
	tx.record("", change{kind: deleteBlock, tag: number})
}

func (st *state) putBlock(c change, version uint64) {
	if len(c.value) == 0 {
		c.value = nil
	}
	blocks(st).Set(c.tag, block{data: c.value, version: version})
}
