package doc

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// compose applies an edit to what the actor sees of a document or section, and puts the rest back around it.
func (l *lens) compose(old markdown.Outline, section string, change edit) (markdown.Outline, error) {
	if l.appending && slices.ContainsFunc(old.Blocks, isClosed) && l.appendsUnseen(old, section, change) {
		old = reopened(old)
	}
	if section == "" {
		text, err := change(l.view(old.Blocks))
		if err != nil {
			return old, err
		}
		return l.splice(old, 0, len(old.Blocks), text)
	}

	at, err := l.locate(old, section)
	if err != nil {
		return old, err
	}
	if closed, _ := l.locate(reopened(old), section); at < 0 && closed >= 0 {
		return old, l.refusal()
	}
	from, to, level, body := len(old.Blocks), len(old.Blocks), l.newLevel(old), ""
	heading := strings.Repeat("#", level) + " " + markdown.Escape(section) + "\n\n"
	if at >= 0 {
		b := old.Blocks[at]
		from, to, level, body = at, old.End(at), b.Level, l.body(old, at)
		heading = endLine(strings.TrimSuffix(b.Text, strings.TrimLeft(b.Text[b.BodyAt:], "\n"))) // with its blank lines
	}
	if body, err = change(body); err == nil {
		body, err = l.sectionBody(body, section, level)
	}
	if err != nil {
		return old, err
	}
	next, err := l.splice(old, from, to, heading+body)
	if err == nil && next.FrontMatter > max(old.FrontMatter, len(old.Blocks[0].Text)+1) {
		err = op.Invalid("the content would close front matter that the start of %s leaves open; close it there, by writing the whole document", l.path)
	}
	return next, err
}

// appendsUnseen reports whether an append goes after text that is closed to the actor. It does if the
// actor sees nothing of the place, or starts a section. Other lines belong with the last that it sees.
func (l *lens) appendsUnseen(old markdown.Outline, section string, change edit) bool {
	if section != "" {
		at, err := l.locate(old, section)
		return at < 0 && err == nil
	}
	added, _ := change("") // compose reports its error
	o, _ := parse(added)
	return isBlank(l.view(old.Blocks)) || len(o.Blocks) > 1 && isEmpty(o.Blocks[0])
}

// reopened returns the outline with no block closed.
func reopened(o markdown.Outline) markdown.Outline {
	o.Blocks = slices.Clone(o.Blocks)
	for i := range o.Blocks {
		o.Blocks[i].Closed = false
	}
	return o
}

// newLevel keeps a new section out of the last one that has an owner, and beside the others.
func (l *lens) newLevel(o markdown.Outline) int {
	level, outermost := 2, 0
	for i, b := range o.Blocks {
		switch {
		case b.Level == 1 && i == 1 && l.owner(spotOf(b)) == "": // a title, or one in the making
		case b.Level > 0 && (outermost == 0 || b.Level < outermost):
			level, outermost = b.Level, b.Level
		}
	}
	return level
}

// sectionBody checks that content stays inside its section. It may start with the section's own heading.
func (l *lens) sectionBody(content, section string, level int) (string, error) {
	o, err := parsePart(content, section)
	if err != nil {
		return "", err
	}
	blocks := o.Blocks[1:]
	if len(blocks) > 0 && strings.TrimSpace(o.Blocks[0].Text) == "" && contract.Fold(blocks[0].Heading()) == contract.Fold(section) {
		content, blocks = content[blocks[0].Start+blocks[0].BodyAt:], blocks[1:]
	}
	refuse := op.Invalid
	if l.scope.Sectioned() {
		refuse = op.Denied
	}
	if i := slices.IndexFunc(blocks, func(b markdown.Block) bool { return b.Level <= level }); i >= 0 {
		return "", refuse("the heading %.200q would end the section %s; write each section by itself, and use headings deeper than level %d inside this one",
			blocks[i].Heading(), section, level)
	}
	if o.Open {
		return "", refuse(leftOpen)
	}
	return asLines(content), nil
}

const leftOpen = "the content ends inside a code fence or HTML, which would swallow the sections after it; close it"

// splice puts text in place of the blocks that the actor sees in a range. A hidden
// one stays before the block that followed it, or else goes to the end of the range.
func (l *lens) splice(old markdown.Outline, from, to int, text string) (markdown.Outline, error) {
	given, err := parse(text)
	switch {
	case err != nil || from == 0 && !slices.ContainsFunc(old.Blocks, l.hides):
		return given, err
	case given.Open:
		return given, op.Denied(leftOpen)
	}

	replaced := old.Blocks[from:to]
	seen := slices.DeleteFunc(slices.Clone(replaced), l.hides)
	oldNames, positions := names(seen), map[string]int{}
	for i, name := range names(given.Blocks) {
		positions[name] = i
	}

	var out paragraphs
	out.add(old.Text[:startOf(old, from)])
	next := 0 // of the given blocks
	giveUpTo := func(end int) {
		if end > next {
			out.add(text[startOf(given, next):startOf(given, end)])
			next = end
		}
	}
	var hidden []string
	flush := func() {
		out.add(strings.Join(hidden, ""))
		hidden = nil
	}
	leading := true
	for _, b := range replaced {
		if l.hides(b) {
			hidden = append(hidden, b.Text)
			continue
		}
		at, kept := positions[oldNames[0]]
		oldNames = oldNames[1:]
		if kept && hidden != nil && !leading {
			giveUpTo(at)
		}
		if kept || leading {
			flush()
		}
		leading = false
	}
	if leading {
		flush()
	}
	giveUpTo(len(given.Blocks))
	flush()
	out.add(old.Text[startOf(old, to):])
	return parse(string(out))
}

func (l *lens) hides(b markdown.Block) bool { return b.Closed || !l.sees(spotOf(b)) }

func startOf(o markdown.Outline, block int) int {
	if block == len(o.Blocks) {
		return len(o.Text)
	}
	return o.Blocks[block].Start
}

// names tells blocks apart by their heading, and how many before them had it.
func names(blocks []markdown.Block) (all []string) {
	counts := map[string]int{}
	for _, b := range blocks {
		name := fmt.Sprint(b.Level, contract.Fold(b.Heading()))
		counts[name]++
		all = append(all, fmt.Sprint(counts[name], " ", name))
	}
	return all
}

// paragraphs joins texts with a blank line between, so that none runs into the next.
type paragraphs []byte

func (p *paragraphs) add(text string) {
	if text == "" {
		return
	}
	for n := len(*p); n > 0 && string((*p)[max(n-2, 0):]) != "\n\n"; n = len(*p) {
		*p = append(*p, '\n')
	}
	*p = append(*p, text...)
}
