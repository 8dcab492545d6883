// Package lines is the format of an export: JSON Lines with a header, records and a trailer.
package lines

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	format = "folkmoot.export"
	// version goes up when a table or field changes so that an earlier program would misread it.
	version = 1
)

// Header is the first line.
type Header struct {
	Format   string    `json:"format"`
	Version  int       `json:"version"`
	ID       string    `json:"id"` // as in the audit trail
	TakenAt  time.Time `json:"taken_at"`
	By       string    `json:"by"`
	Folkmoot string    `json:"folkmoot"` // the program's version
	Scope    Scope     `json:"scope"`
	// Withheld counts the subject's records that were left out because they are about others too.
	Withheld int `json:"withheld,omitempty"`
	Context
}

// Context is what an importing cluster needs of the header.
type Context struct {
	// Counters are the highest numbers that had been given out.
	Counters map[table.Counter]uint64 `json:"counters"`
	// LastErasure is the id of the last erasure that the export has heeded.
	LastErasure string `json:"last_erasure,omitempty"`
}

// Scope says what was asked for.
type Scope struct {
	Kind string `json:"kind"` // Everything, or a selector's
	Name string `json:"name,omitempty"`
}

// Everything is the kind of a full export.
const Everything = "everything"

// Ref points to a record.
type Ref struct {
	Table string     `json:"table"`
	Key   codec.Text `json:"key"`
}

// Record is each line between the first and the last.
type Record struct {
	Ref
	Of        Ref             `json:"of,omitzero"` // the earlier record that it is part of
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
	Labels    []op.Label      `json:"labels,omitempty"`
	Value     json.RawMessage `json:"value"`
}

// Trailer is the last line.
type Trailer struct {
	Records int `json:"records"`
	// SHA256 is of every line before, each with one line feed after it.
	SHA256 string `json:"sha256"`
}

// Writer writes an export. Without End, no Reader accepts it.
type Writer struct {
	out     *bufio.Writer
	sum     hash.Hash
	encoder *json.Encoder
	records int
}

// NewWriter starts an export with its header.
func NewWriter(out io.Writer, h Header) (*Writer, error) {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), sum: sha256.New()}
	w.encoder = json.NewEncoder(io.MultiWriter(w.out, w.sum))
	w.encoder.SetEscapeHTML(false)
	h.Format, h.Version = format, version
	return w, w.encoder.Encode(h)
}

// Write adds a record.
func (w *Writer) Write(r Record) error {
	w.records++
	return w.encoder.Encode(r)
}

// End adds the trailer.
func (w *Writer) End() error {
	if err := w.encoder.Encode(Trailer{w.records, hex.EncodeToString(w.sum.Sum(nil))}); err != nil {
		return err
	}
	return w.out.Flush()
}
