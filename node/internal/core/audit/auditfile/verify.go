package auditfile

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/signing"
)

// maxLineBytes has room for the largest record that the trail takes, with every character escaped.
const maxLineBytes = 64 << 20

// Options are all optional.
type Options struct {
	// Key pins the signer.
	Key ed25519.PublicKey
	// Former are the keys before Key.
	Former []signing.Former
	// HeadAfter asks for the head as it was after that record.
	HeadAfter uint64
	// Proven is called for each checkpoint whose records have passed. A later one may still fail.
	Proven func(audit.Checkpoint, audit.PruneInput)
}

// Verdict has only Problem and Pinned unless it is OK.
type Verdict struct {
	OK         bool      `json:"ok"`
	Problem    string    `json:"problem,omitempty"`
	Pinned     bool      `json:"pinned"`
	PublicKey  string    `json:"public_key,omitempty"`
	ExportedAt time.Time `json:"exported_at,omitzero"`
	Pruned     uint64    `json:"pruned,omitempty"`
	First      uint64    `json:"first,omitempty"`
	Previous   string    `json:"previous,omitempty"`
	Records    uint64    `json:"records,omitempty"`
	Head       string    `json:"head,omitempty"`
	// KeyReplacedAt is set if a former key signed it.
	KeyReplacedAt time.Time `json:"key_replaced_at,omitzero"`
}

// Verify checks a whole export, in either format. An error means that there is no verdict.
func Verify(file io.Reader, o Options) (Verdict, error) {
	k, head := audit.Checker{Key: o.Key, Former: o.Former, Proven: o.Proven}, ""
	fault, err := scan(file, func(l line) error {
		if l.Type == checkpoint {
			return k.Checkpoint(*l.Signed)
		}
		if o.HeadAfter == 0 || o.HeadAfter == l.Seq {
			head = l.Hash
		}
		return k.Record(*l.Entry)
	})
	if fault == nil {
		fault = k.End()
	}
	switch {
	case err != nil:
		return Verdict{}, err
	case fault != nil:
		return Verdict{Problem: fault.Error(), Pinned: o.Key != nil}, nil
	case head == "":
		return Verdict{}, fmt.Errorf("it has records %d to %d, and not %d; ask for one of those", k.Start.First, k.Start.Last, o.HeadAfter)
	}
	v := Verdict{
		OK: true, Pinned: o.Key != nil, PublicKey: base64.StdEncoding.EncodeToString(k.Signer), ExportedAt: k.Start.ExportedAt,
		Pruned: k.Start.Pruned, First: k.Start.First, Records: k.Start.Last, Head: head,
	}
	if old := signing.Find(o.Former, k.Signer); old != nil {
		v.KeyReplacedAt = old.ReplacedAt
	}
	if v.First > 1 {
		v.Previous = k.Start.Previous
	}
	if o.HeadAfter != 0 {
		v.Records = o.HeadAfter
	}
	return v, nil
}

// scan hands on each line, and returns the first fault in the text, or a failure to read it.
func scan(file io.Reader, take func(line) error) (fault, err error) {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	lines.Split(splitLines())
	var read func([]byte) (line, bool)
	number := 1
	for ; lines.Scan(); number++ {
		text := bytes.TrimSpace(lines.Bytes())
		switch {
		case len(text) == 0:
			continue
		case read != nil:
		case text[0] == '{':
			read = readJSON
		default:
			table := new(csvReader)
			if read = table.read; slices.Equal(table.split(text), columns) {
				continue
			}
			return fmt.Errorf("line %d is neither JSON nor the header of an audit export; check the file as it was exported, not as a spreadsheet saved it", number), nil
		}
		l, ok := read(text)
		if !ok || !l.wellFormed() || !utf8.Valid(text) {
			return fmt.Errorf("line %d is not a record or checkpoint as an export has them: it was changed or cut off", number), lines.Err()
		}
		if err := take(l); err != nil {
			return fmt.Errorf("line %d: %w", number, err), nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB, as no line of an export is", number, maxLineBytes>>20), nil
	}
	return nil, lines.Err()
}

// splitLines is bufio.ScanLines, but does not search a long line from its start after each read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}
