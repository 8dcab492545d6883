// Package auditfile writes and checks an export of the audit trail, as JSON Lines or CSV.
package auditfile

import (
	"bufio"
	"io"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/signing"
)

// The formats.
const (
	JSONL = "jsonl"
	CSV   = "csv"
)

// The types of line.
const (
	record     = "record"
	checkpoint = "checkpoint"
)

// line has one of its two parts.
type line struct {
	Type string `json:"type"`
	*audit.Entry
	*signing.Signed
}

func (l line) wellFormed() bool {
	return l.Type == record && l.Entry != nil && l.Signed == nil || l.Type == checkpoint && l.Signed != nil && l.Entry == nil
}

// Writer writes the pages of one export.
type Writer struct {
	out   *bufio.Writer
	write func(line) error
}

// NewWriter starts a file in one of the formats.
func NewWriter(w io.Writer, format string) *Writer {
	out := bufio.NewWriterSize(w, 64<<10)
	if format == CSV {
		return &Writer{out, csvWriter(out)}
	}
	encoder := jsonEncoder(out)
	return &Writer{out, func(l line) error { return encoder.Encode(l) }}
}

// Write adds a page, and keeps nothing back.
func (w *Writer) Write(page audit.Page) error {
	err := w.write(line{Type: checkpoint, Signed: &page.Checkpoint})
	for i := 0; i < len(page.Items) && err == nil; i++ {
		err = w.write(line{Type: record, Entry: &page.Items[i]})
	}
	if err != nil {
		return err
	}
	return w.out.Flush()
}
