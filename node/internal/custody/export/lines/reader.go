package lines

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"folkmoot/node/internal/op"
)

const (
	maxHeaderBytes = 64 << 10
	// maxLineBytes is past the line of the largest value that a member can be set to take.
	maxLineBytes = 1 << 30
)

var (
	// ErrCutShort is the error for an export that lacks its trailer.
	ErrCutShort = errors.New("the export does not end in its trailer, so it was cut short or added to; use a whole copy, or export again")

	errNotExport = errors.New("this is not a Folkmoot export in UTF-8; make one with `folkmoot export`. For a backup use `folkmoot restore`, and for a file of patterns `folkmoot pattern import`")
	errLongLine  = fmt.Errorf("a line has more than %d MiB, so the export is damaged; use another copy", maxLineBytes>>20)
)

// Reader reads an export, in which it passes over a BOM, carriage returns and blank lines.
type Reader struct {
	Header Header
	// Trailer is set once Next has returned io.EOF.
	Trailer Trailer

	in      *bufio.Reader
	sum     hash.Hash
	ahead   []byte // the last line is the trailer, so each is given out only once another follows
	records int
}

// NewReader reads the header.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(in, 64<<10), sum: sha256.New()}
	if start, _ := r.in.Peek(3); string(start) == "\ufeff" {
		_, _ = r.in.Discard(len(start)) // they are in the buffer
	}
	first, err := r.line(maxHeaderBytes)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errLongLine) {
		return nil, err
	}
	// A later version's header may have changed, but for these two fields.
	err = json.Unmarshal(first, &r.Header)
	switch {
	case r.Header.Format != format && bytes.HasPrefix(first, []byte(`{"format":"`+format)):
		return nil, ErrCutShort
	case r.Header.Format == format && r.Header.Version > version:
		return nil, fmt.Errorf("the export is in version %d of the format, and this program reads up to %d; use a newer folkmoot", r.Header.Version, version)
	case err != nil || r.Header.Format != format || r.Header.Version < 1:
		return nil, errNotExport
	}
	r.note(first)
	if r.ahead, err = r.line(maxLineBytes); errors.Is(err, io.EOF) {
		err = ErrCutShort
	}
	return r, err
}

// Next returns a record's line. It returns io.EOF only if the trailer vouches for all that came before.
func (r *Reader) Next() ([]byte, error) {
	following, err := r.line(maxLineBytes)
	if errors.Is(err, io.EOF) {
		return nil, r.end()
	}
	if err != nil {
		return nil, err
	}
	line := r.ahead
	r.ahead, r.records = following, r.records+1
	r.note(line)
	return line, nil
}

func (r *Reader) end() error {
	switch {
	case !json.Valid(r.ahead) || op.DecodeStrictly(r.ahead, &r.Trailer) != nil || r.Trailer.SHA256 == "":
		return ErrCutShort
	case r.Trailer.Records != r.records:
		return fmt.Errorf("the export has %d records where its trailer says %d, so it was changed; use an unchanged copy, or export again", r.records, r.Trailer.Records)
	case r.Trailer.SHA256 != hex.EncodeToString(r.sum.Sum(nil)):
		return errors.New("the export does not match the digest in its trailer, so it was changed or damaged; use an unchanged copy, or export again")
	}
	return io.EOF
}

func (r *Reader) note(line []byte) {
	r.sum.Write(line)
	r.sum.Write([]byte{'\n'})
}

// line returns the next line that is not blank.
func (r *Reader) line(maxBytes int) ([]byte, error) {
	var line []byte
	for {
		part, err := r.in.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxBytes {
			return nil, errLongLine
		}
		switch trimmed := bytes.TrimSpace(line); {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(trimmed) > 0:
			return trimmed, nil
		case err != nil:
			return nil, err
		default:
			line = line[:0]
		}
	}
}

// maxTables is far more than any version has.
const maxTables = 1000

// Survey is what one reading of a whole export finds.
type Survey struct {
	Header
	Trailer
	Counts map[string]int  // of lines, by table
	Wholes map[string]bool // the tables that any record is part of
}

// Verify reads an export to its end.
func Verify(in io.Reader) (Survey, error) {
	r, err := NewReader(in)
	if err != nil {
		return Survey{}, err
	}
	s := Survey{Header: r.Header, Counts: map[string]int{}, Wholes: map[string]bool{}}
	for {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			s.Trailer = r.Trailer
			return s, nil
		}
		if err != nil {
			return Survey{}, err
		}
		var record struct {
			Table string
			Of    struct{ Table string }
		}
		// A line that makes no sense is the digest's to find, or else the cluster's.
		if json.Unmarshal(line, &record) == nil && len(s.Counts)+len(s.Wholes) < maxTables {
			if s.Counts[record.Table]++; record.Of.Table != "" {
				s.Wholes[record.Of.Table] = true
			}
		}
	}
}
