// Package markdown finds the sections and checklists of a document, as CommonMark reads it.
package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// MaxBytes bounds a document.
const MaxBytes = 1 << 20

const (
	maxLines        = 50_000
	maxHeadings     = 5000
	maxHeadingBytes = 512
	maxNesting      = 32 // a list counts twice
)

// Block is a heading and what follows it, up to the next heading of any level.
type Block struct {
	Level    int      // zero for what comes before the first heading
	Headings []string // those that it is under, then its own, as plain text
	Titled   bool     // the first of them is the document's title
	Text     string
	Start    int // where Text is in the document
	BodyAt   int // where the heading ends in Text
	// Closed is for the caller to set, on a block that its reader has no need to know.
	Closed bool

	ending ending
}

// Heading returns the block's own heading.
func (b Block) Heading() string {
	if b.Level == 0 {
		return ""
	}
	return b.Headings[len(b.Headings)-1]
}

// Outline is a parsed document.
type Outline struct {
	Text   string
	Blocks []Block  // the first has no heading, and may be empty
	Quoted []string // headings inside quotes and lists, which start no section
	Items  []int    // where the text of each list item starts
	// FrontMatter is where the front matter ends, or zero. It is part of the first block.
	FrontMatter int
	// Open is set if it ends inside a code fence or HTML, which would swallow a heading that followed.
	Open bool
}

// Normalize removes what differs between editors. CommonMark ends a line at a lone CR too.
func Normalize(content string) string {
	return lineBreaks.Replace(strings.TrimPrefix(content, "\ufeff"))
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads a normalized document. Its error is a limit that the text is past.
func Parse(source string) (Outline, error) { return parse(source, frontMatterEnd(source)) }

// ParseSection is Parse for the body of a section, where nothing is front matter.
func ParseSection(source string) (Outline, error) { return parse(source, 0) }

func parse(source string, frontMatter int) (Outline, error) {
	if !WithinLimits(len(source), strings.Count(source, "\n"), 0) {
		return Outline{}, fmt.Errorf("a document has at most 1 MiB and %d lines; go on in another", maxLines)
	}
	// The parser gets blank lines for the front matter, and a last heading to show whether one could follow.
	probed := []byte(strings.Repeat("\n", frontMatter) + source[frontMatter:] + "\n\n#")
	context := parser.NewContext()
	root := blockParser.Parse(text.NewReader(probed), parser.WithContext(context))
	if context.Get(tooDeep) != nil {
		return Outline{}, fmt.Errorf("quotes and lists nest at most %d deep, with a list counting twice; flatten them", maxNesting)
	}

	o := Outline{Text: source, Blocks: []Block{{}}, FrontMatter: frontMatter, Open: true}
	err := ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		heading, isHeading := n.(*ast.Heading)
		if entering && !isHeading {
			o.noteEnding(n)
		}
		switch {
		case !entering:
		case isHeading && n.Pos() > len(source):
			o.Open = false
		case isHeading:
			return ast.WalkSkipChildren, o.add(heading, probed)
		case n.Kind() == ast.KindListItem && n.HasChildren() && isProse(n.FirstChild()):
			o.Items = append(o.Items, n.FirstChild().Lines().At(0).Start)
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		return Outline{}, err
	}
	o.finish()
	return o, nil
}

func isProse(n ast.Node) bool {
	return (n.Kind() == ast.KindParagraph || n.Kind() == ast.KindTextBlock) && n.Lines().Len() > 0
}

func (o *Outline) add(h *ast.Heading, source []byte) error {
	raw := h.Lines().Value(source)
	switch {
	case !WithinLimits(0, 0, o.HeadingCount()+1):
		return fmt.Errorf("a document has at most %d headings; go on in another", maxHeadings)
	case len(raw) > maxHeadingBytes: // a paragraph above ---, most likely, and no rule can name it
		raw = []byte(strings.ToValidUTF8(string(raw[:maxHeadingBytes]), "") + "…")
	}
	if h.Parent().Kind() != ast.KindDocument {
		o.Quoted = append(o.Quoted, plain(raw))
		return nil
	}

	start := strings.LastIndexByte(o.Text[:h.Pos()], '\n') + 1
	end := LineEnd(o.Text, start)
	if n := h.Lines().Len(); n > 0 && h.Lines().At(0).Start == h.Pos() { // underlined
		end = LineEnd(o.Text, LineEnd(o.Text, h.Lines().At(n-1).Start))
	}
	above := o.Blocks[len(o.Blocks)-1]
	for i := len(o.Blocks) - 1; above.Level >= h.Level; i-- {
		above = o.Blocks[i]
	}
	o.Blocks = append(o.Blocks, Block{Level: h.Level, Headings: append(slices.Clip(above.Headings), plain(raw)), Start: start, BodyAt: end - start})
	return nil
}

// LineEnd returns where the line after the given place starts, or the text ends.
func LineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// finish cuts the text, and marks what is under the title.
func (o *Outline) finish() {
	titleEnd, end := 0, len(o.Text)
	if o.hasTitle() {
		titleEnd = o.End(1)
	}
	for i := range slices.Backward(o.Blocks) {
		b := &o.Blocks[i]
		b.Text, b.Titled, end = o.Text[b.Start:end], i > 0 && i < titleEnd, b.Start
	}
}

// hasTitle reports whether the first heading is of level 1, and no section of one identity: either
// it has several words, as no name does, or it is alone at its level with some of level 2 below it.
func (o Outline) hasTitle() bool {
	levels := map[int]int{}
	for _, b := range o.Blocks {
		levels[b.Level]++
	}
	return levels[1] > 0 && o.Blocks[1].Level == 1 && (strings.Contains(o.Blocks[1].Heading(), " ") || levels[1] == 1 && levels[2] > 0)
}

// End returns the index of the first block after the section that block i starts.
func (o Outline) End(i int) int {
	end := i + 1
	for end < len(o.Blocks) && o.Blocks[end].Level > o.Blocks[i].Level {
		end++
	}
	return end
}

var inlineParser = goldmark.DefaultParser()

// plain returns a heading's text as a reader sees it, without emphasis, links, tags or entities.
func plain(raw []byte) string {
	source := []byte("# " + strings.Join(strings.Fields(string(raw)), " ") + " #")
	var out []byte
	_ = ast.Walk(inlineParser.Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if t, ok := n.(*ast.Text); ok && entering {
			out = append(out, t.Value(source)...)
		} else if link, ok := n.(*ast.AutoLink); ok && entering {
			out = append(out, link.Label(source)...)
		}
		return ast.WalkContinue, nil
	})
	return strings.TrimSpace(string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(out)))))
}

var tooDeep = parser.NewContextKey()

// shallow stops at the limit of nesting, past which each line would cost ever more.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	if len(context.OpenedBlocks()) > maxNesting+1 {
		context.Set(tooDeep, true)
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, context)
}

// blockParser leaves out inline markup, which is most of the work and starts no section.
var blockParser = func() parser.Parser {
	parsers := parser.DefaultBlockParsers()
	for i, p := range parsers {
		if p.Value == parser.NewListParser() || p.Value == parser.NewBlockquoteParser() {
			parsers[i].Value = shallow{p.Value.(parser.BlockParser)}
		}
	}
	return parser.NewParser(parser.WithBlockParsers(parsers...))
}()

// HeadingText returns the plain text of a heading that someone typed, with or without its marks.
func HeadingText(typed string) string {
	if rest := strings.TrimLeft(strings.TrimSpace(typed), "#"); strings.HasPrefix(rest, " ") {
		typed = rest
	}
	return plain([]byte(typed))
}

// Escape returns Markdown for a heading whose plain text is given.
func Escape(heading string) string {
	if plain([]byte(heading)) == heading && !strings.HasSuffix(heading, "#") {
		return heading
	}
	var out []byte
	for _, c := range []byte(heading) {
		if util.IsPunct(c) {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return string(out)
}
