package archive

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"folkmoot/node/internal/codec"
	"folkmoot/ttlstore"
)

// ErrCutShort reports a backup that lacks its end.
var ErrCutShort = errors.New("the backup is cut short (truncated)")

var (
	errNotBackup       = errors.New("this is not a Folkmoot backup, or its first bytes are damaged; name a file that `folkmoot backup` wrote")
	errWrongPassphrase = errors.New("wrong passphrase or key file for this backup; give the one that it was made with, in FOLKMOOT_PASSPHRASE or --backup-key-file")
)

func altered(at int64) error {
	return fmt.Errorf("the backup is damaged or has been altered, at or after byte %d; use another copy, or an earlier backup", at)
}

// Reader gives a backup's snapshot. It returns no byte that has not passed its
// seal, and io.EOF only once the whole file has.
type Reader struct {
	Manifest Manifest

	chunks
	source        io.Reader
	offset        int64
	sealed, plain []byte
	unread        []byte
	err           error
}

// Open reads the header and the manifest.
func Open(source io.Reader, opener Opener) (*Reader, error) {
	r := &Reader{source: source, sealed: make([]byte, chunkBytes+sealBytes), plain: make([]byte, 0, chunkBytes)}
	if err := r.readHeader(opener); err != nil {
		return nil, err
	}
	manifest, err := r.readChunk()
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(manifest, &r.Manifest); err != nil {
		return nil, altered(int64(headerBytes))
	}
	return r, nil
}

func (r *Reader) readHeader(opener Opener) error {
	h := make([]byte, headerBytes)
	err := r.fill(h)
	if got := h[:min(int(r.offset), len(magic))]; !bytes.HasPrefix([]byte(magic), got) {
		return errNotBackup
	}
	if version := binary.BigEndian.Uint32(h[len(magic):]); version > formatVersion {
		return fmt.Errorf("the backup has format %d, and this version reads up to %d; run a newer folkmoot", version, formatVersion)
	}
	if err != nil {
		return err
	}
	// The checksum is what tells a damaged header from a wrong passphrase.
	count := binary.BigEndian.Uint32(h[versionEnd:])
	if binary.BigEndian.Uint32(h[keyCheckEnd:]) != crc32.ChecksumIEEE(h[:keyCheckEnd]) || count < 1 || count > maxIterations {
		return altered(0)
	}
	key, err := opener.keyFor(h[iterationsEnd:saltEnd], count)
	if err != nil {
		return err
	}
	if r.aead, err = key.aead(); err != nil {
		return err
	}
	if _, err := r.aead.Open(nil, nil, h[saltEnd:keyCheckEnd], h[:saltEnd]); err != nil {
		if p, ok := opener.(Passphrase); ok && codec.IsUTF16(p) {
			return fmt.Errorf("%w. This key file is UTF-16: try it saved as UTF-8", errWrongPassphrase)
		}
		return errWrongPassphrase
	}
	r.header = h
	return nil
}

func (r *Reader) fill(p []byte) error {
	n, err := io.ReadFull(r.source, p)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w after %d bytes; copy it again, or use an earlier backup", ErrCutShort, r.offset)
	}
	return err
}

func (r *Reader) readChunk() ([]byte, error) {
	start, length := r.offset, make([]byte, 4)
	if err := r.fill(length); err != nil {
		return nil, err
	}
	word := binary.BigEndian.Uint32(length)
	if word > chunkBytes && word != lastChunk {
		return nil, altered(start)
	}
	sealed := r.sealed[:word&^lastChunk+sealBytes]
	if err := r.fill(sealed); err != nil {
		return nil, err
	}
	plain, err := r.aead.Open(r.plain, nil, sealed, r.next(length))
	switch {
	case err != nil:
		return nil, altered(start)
	case word != lastChunk:
		return plain, nil
	}
	if _, err := io.ReadFull(r.source, length[:1]); err != nil {
		return nil, err // io.EOF, if all is well
	}
	return nil, altered(r.offset)
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.readChunk()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Feed hands the snapshot to take, and succeeds only if the file is whole to its
// end. A fault of the file's is reported as such, whatever take made of it.
func (r *Reader) Feed(take func(snapshot io.Reader) error) error {
	err := take(r)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if errors.Is(r.err, io.EOF) {
		return err
	}
	return cmp.Or(r.err, err)
}

// Verify checks every seal, and every record against the store's own checksums.
func Verify(source io.Reader, opener Opener) (Manifest, error) {
	r, err := Open(source, opener)
	if err != nil {
		return Manifest{}, err
	}
	return r.Manifest, r.Feed(ttlstore.CheckSnapshot)
}
