// Package auditfile writes and checks an export of the audit trail, as JSON Lines or CSV.
package auditfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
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
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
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

// readJSON takes only a line that says nothing else than what was read from it. With a
// field that is unknown, repeated or in other letter case, another tool could show what was never checked.
func readJSON(text []byte) (l line, ok bool) {
	if json.Unmarshal(text, &l) != nil {
		return l, false
	}
	again := op.Encode(l)
	return l, bytes.Equal(text, again) || sameJSON(text, again)
}

// sameJSON allows for spaces, escapes and the order of fields.
func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y) && tokens(a) == tokens(b)
}

func tokens(text []byte) (n int) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; n++ {
		if _, err := decoder.Token(); err != nil {
			return n
		}
	}
}
