// Package archive is the backup file: a header, then a manifest and a snapshot
// of the store in sealed chunks. docs/backup.md describes the format.
package archive

import (
	"crypto/cipher"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"slices"
	"time"
)

const (
	magic         = "folkmoot backup\n"
	formatVersion = 2

	sealBytes = 12 + 16 // a nonce and a tag

	// Where each part of the header ends.
	versionEnd    = len(magic) + 4
	iterationsEnd = versionEnd + 4
	saltEnd       = iterationsEnd + saltBytes
	keyCheckEnd   = saltEnd + sealBytes
	headerBytes   = keyCheckEnd + crc32.Size

	chunkBytes = 256 << 10
	lastChunk  = 1 << 31 // set in the length of the chunk that ends the file
)

// Manifest says what a backup is.
type Manifest struct {
	ID string `json:"id"`
	// TakenAt is a time before which every acknowledged write is in the backup.
	TakenAt time.Time `json:"taken_at"`
	By      string    `json:"by"`
	Member  string    `json:"member"`
	Version string    `json:"version"`
	// A restore makes a new Cluster, and keeps the Lineage.
	Cluster string `json:"cluster"`
	Lineage string `json:"lineage"`
	// Bytes is the length of the snapshot.
	Bytes int64 `json:"bytes"`
}

// chunks seals or opens the chunks of one file, in order.
type chunks struct {
	aead   cipher.AEAD
	header []byte
	number uint64
}

// next returns what binds the next chunk to its file, its place and its length.
func (c *chunks) next(length []byte) []byte {
	c.number++
	return slices.Concat(c.header, binary.BigEndian.AppendUint64(nil, c.number-1), length)
}

// Write writes a whole backup. If it fails, what it wrote has no last chunk, and so never opens.
func Write(w io.Writer, key Key, m Manifest, snapshot io.Reader) error {
	aead, err := key.aead()
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(m)
	if err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte(magic), formatVersion)
	header = append(binary.BigEndian.AppendUint32(header, key.Iterations), key.Salt...)
	header = append(header, aead.Seal(nil, nil, nil, header)...)
	header = binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(header))
	if _, err := w.Write(header); err != nil {
		return err
	}

	c, sealed := chunks{aead: aead, header: header}, make([]byte, 0, 4+chunkBytes+sealBytes)
	write := func(plain []byte, flags uint32) error {
		length := binary.BigEndian.AppendUint32(sealed, uint32(len(plain))|flags)
		_, err := w.Write(aead.Seal(length, nil, plain, c.next(length)))
		return err
	}
	if err := write(manifest, 0); err != nil {
		return err
	}
	for plain, left := make([]byte, chunkBytes), m.Bytes; left > 0; left -= chunkBytes {
		part := plain[:min(left, chunkBytes)]
		if _, err := io.ReadFull(snapshot, part); err != nil {
			return err
		}
		if err := write(part, 0); err != nil {
			return err
		}
	}
	return write(nil, lastChunk)
}
