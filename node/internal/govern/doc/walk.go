package doc

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// walk goes through a document's versions from the first. It edits one text
// in place, so that a step costs what its version changed, and not the whole text.
type walk struct {
	tx   *op.Tx
	path string

	version int
	text    []byte
	marks   []int // of each line, or none if the document has no trace
	trace   versionTrace

	// The version put the whole lines text[start:end] in the place of replaced. Neither has the last line break.
	start, end int
	replaced   string
	remarked   bool // it changed the list of marks
}

// next moves on to the next version.
func (w *walk) next() {
	w.version++
	key := versionKey(w.path, w.version)
	d, _ := deltas.GetUnchecked(w.tx, key)
	if d.Keep == 0 && d.Tail == 0 { // it may be stored whole
		d = between(string(w.text), d.Text)
	}
	oldEnd := len(w.text) - d.Tail
	rest := bytes.IndexByte(w.text[oldEnd:], '\n') // of the last line that changes
	if rest < 0 {
		rest = d.Tail
	}
	w.start = bytes.LastIndexByte(w.text[:d.Keep], '\n') + 1
	w.replaced, w.end = string(w.text[w.start:oldEnd+rest]), d.Keep+len(d.Text)+rest
	w.text = slices.Replace(w.text, d.Keep, oldEnd, []byte(d.Text)...)

	v, _ := versionTraces.Get(w.tx, key)
	if v.Keep == 0 && v.Tail == 0 {
		changed := marksBetween(w.marks, v.Lines)
		v.Keep, v.Tail, v.Lines = changed.Keep, changed.Tail, changed.Lines
	}
	w.trace, w.remarked = v, len(v.Lines) > 0 || v.Keep+v.Tail < len(w.marks)
	w.marks = slices.Replace(w.marks, v.Keep, len(w.marks)-v.Tail, v.Lines...)
}

// written returns the lines that took the place of w.replaced.
func (w *walk) written() string { return string(w.text[w.start:w.end]) }

// before returns the text of the version before.
func (w *walk) before() string { return string(w.text[:w.start]) + w.replaced + string(w.text[w.end:]) }

// inserted returns the version's new lines, and reports whether it changed no other.
func (w *walk) inserted() (lines string, only bool) {
	if lines, only = strings.CutPrefix(w.written(), endLine(w.replaced)); only {
		return lines, true
	}
	return strings.CutSuffix(w.written(), "\n"+w.replaced)
}

// changed yields, with its mark, each line whose text or mark the version changed, and perhaps some between them.
func (w *walk) changed() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		if len(w.marks) == 0 {
			return
		}
		newline := []byte("\n")
		to := len(w.marks) - bytes.Count(w.text[w.end:], newline)
		at, line := w.start, to-1-bytes.Count(w.text[w.start:w.end], newline)
		if w.remarked {
			for to = max(to, len(w.marks)-w.trace.Tail); line > w.trace.Keep; line-- {
				at = bytes.LastIndexByte(w.text[:at-1], '\n') + 1
			}
		}
		for text := range bytes.SplitSeq(w.text[at:], newline) {
			if line == to || !yield(string(text), w.marks[line]) {
				return
			}
			line++
		}
	}
}
