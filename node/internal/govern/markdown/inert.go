package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Range is the bytes of a document from From up to To.
type Range struct{ From, To int }

// ending is what a parse notes of a block's last top-level element: a paragraph, a fence, a quote, an item of a list and so on.
type ending struct {
	at int
	// middle is the longest run of its lines that lies strictly inside one paragraph, fence or piece of HTML.
	middle Range
}

// noteEnding is given each node that is no heading, in order.
func (o *Outline) noteEnding(n ast.Node) {
	parent := n.Parent()
	if parent == nil || n.Type() != ast.TypeBlock || n.Kind() == ast.KindList {
		return
	}
	e := &o.Blocks[len(o.Blocks)-1].ending
	if n.Kind() == ast.KindListItem {
		parent = parent.Parent()
	}
	lines := n.Lines()
	if parent.Kind() == ast.KindDocument && n.Pos() >= 0 {
		*e = ending{at: n.Pos()}
	}
	last := lines.Len() - 1
	for ; last > 1; last-- { // the parser has seen some lines past the end
		if s := lines.At(last); s.Start < len(o.Text) && strings.TrimSpace(o.Text[s.Start:LineEnd(o.Text, s.Start)]) != "" {
			break
		}
	}
	if last > 1 && lines.At(last).Start-lines.At(1).Start > e.middle.To-e.middle.From {
		e.middle = Range{lines.At(1).Start, lines.At(last).Start}
	}
}

// Inert returns the lines of a block that have no bearing on how its end, or anything that is added after it,
// is parsed: those from its heading up to its last element, and some in the middle of that. Either may be empty.
// The first may be replaced by HTML comments of one line each, and the second may be left out.
// That holds unless what is added underlines the last paragraph, and so makes a heading of all its lines.
func (o Outline) Inert(block int) (start, middle Range) {
	b := o.Blocks[block]
	lineStart := func(at int) int { return strings.LastIndexByte(o.Text[:at], '\n') + 1 }
	body := max(b.Start+b.BodyAt, o.FrontMatter)
	return Range{body, max(body, lineStart(b.ending.at))}, Range{lineStart(b.ending.middle.From), lineStart(b.ending.middle.To)}
}

// MayGainFrontMatter reports whether the document starts as front matter does but has none, which a later line could change.
func (o Outline) MayGainFrontMatter() bool { return o.FrontMatter == 0 && opening.MatchString(o.Text) }

// HeadingCount returns how many headings count against the limit.
func (o Outline) HeadingCount() int { return len(o.Blocks) - 1 + len(o.Quoted) }

// WithinLimits reports whether Parse takes a document that has so many bytes, line breaks and headings.
func WithinLimits(bytes, lines, headings int) bool {
	return bytes <= MaxBytes && lines <= maxLines && headings <= maxHeadings
}
