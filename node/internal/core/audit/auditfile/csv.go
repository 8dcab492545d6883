package auditfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
)

var columns = []string{
	"type", "seq", "at", "actor", "op", "resource", "outcome", "door", "count", "labels",
	"actor_salt", "about_salt", "actor_commitment", "about_commitment", "hash", "statement", "signature", "public_key",
}

// guard keeps a spreadsheet from taking a text for a formula or a number, even one that splits at semicolons.
func guard(text string) string {
	if text != "" && !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ[{", rune(text[0])) {
		text = "'" + text
	}
	return strings.ReplaceAll(text, ";", ";'")
}

func unguard(cell string) string { return strings.TrimPrefix(strings.ReplaceAll(cell, ";'", ";"), "'") }

func (l line) cells() []string {
	if l.Type == checkpoint {
		return slices.Concat([]string{l.Type}, make([]string, len(columns)-4), []string{guard(l.Statement), guard(l.Signature), guard(l.PublicKey)})
	}
	var count, labels string
	if l.Count > 0 {
		count = strconv.FormatUint(l.Count, 10)
	}
	if len(l.Labels) > 0 {
		labels = string(op.Encode(l.Labels))
	}
	return []string{
		l.Type, strconv.FormatUint(l.Seq, 10), l.At, guard(l.Actor), guard(l.Op), guard(l.Resource), guard(l.Outcome), guard(l.Door), count, guard(labels),
		l.ActorSalt, l.AboutSalt, l.ActorCommitment, l.AboutCommitment, l.Hash, "", "", "",
	}
}

// csvWriter writes the header. The csv package uses out as its own buffer, so flushing that is enough.
func csvWriter(out *bufio.Writer) func(line) error {
	w := csv.NewWriter(out)
	_ = w.Write(columns) // out keeps an error for the next write
	return func(l line) error { return w.Write(l.cells()) }
}

// csvReader reads one line at a time, since no cell has a line break.
type csvReader struct{ buffer bufio.Reader }

func (r *csvReader) split(text []byte) []string {
	r.buffer.Reset(bytes.NewReader(text))
	if cells, err := csv.NewReader(&r.buffer).Read(); err == nil {
		return cells
	}
	return nil
}

// read takes only the cells that would be written for what it read, which covers every malformed one.
func (r *csvReader) read(text []byte) (l line, ok bool) {
	c := r.split(text)
	if len(c) != len(columns) {
		return l, false
	}
	if l.Type = c[0]; l.Type == checkpoint {
		l.Signed = &signing.Signed{Statement: unguard(c[15]), Signature: unguard(c[16]), PublicKey: unguard(c[17])}
	} else {
		l.Entry = &audit.Entry{
			At: c[2], Actor: unguard(c[3]), Op: unguard(c[4]), Resource: unguard(c[5]), Outcome: unguard(c[6]), Door: unguard(c[7]),
			ActorSalt: c[10], AboutSalt: c[11], ActorCommitment: c[12], AboutCommitment: c[13], Hash: c[14],
		}
		l.Seq, _ = strconv.ParseUint(c[1], 10, 64)
		l.Count, _ = strconv.ParseUint(c[8], 10, 64)
		_ = json.Unmarshal([]byte(unguard(c[9])), &l.Labels)
	}
	return l, slices.Equal(c, l.cells())
}
