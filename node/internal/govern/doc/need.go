package doc

import (
	"slices"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// need is one actor's need to know, in one document. It reads the trace only when it is first asked.
type need struct {
	tx     *op.Tx
	path   string
	reader op.Caller
	loaded *trace
	opened map[int]bool // by mark
}

func (n *need) trace() *trace {
	if n.loaded == nil {
		t, _ := traces.Get(n.tx, n.path)
		n.useTrace(new(t.whole(n.tx, n.path)))
	}
	return n.loaded
}

func (n *need) useTrace(t *trace) { n.loaded, n.opened = t, map[int]bool{} }

func (n *need) knows(subjects ...op.Subject) bool { return access.KnownTo(n.tx, n.reader, subjects...) }

// opens reports whether the actor may read a line with this mark: it wrote
// the line, or it may read the write that made it and each that it carries on.
func (n *need) opens(number int) bool {
	m := n.trace().Marks[number]
	open, asked := n.opened[number]
	if !asked {
		open = n.reader.SameAuthor(m.By) || n.knows(m.Own...) && n.opensAll(m.From)
		n.opened[number] = open
	}
	return open
}

func (n *need) opensAll(marks []int) bool {
	return !slices.ContainsFunc(marks, func(number int) bool { return !n.opens(number) })
}

// writes returns the last write to each spot of the document, latest first.
func (n *need) writes(h head) []lastWrite {
	if len(h.Subjects) > 0 {
		return n.trace().Spots
	}
	return h.Spots
}

// lastVersion returns the last version that wrote to a spot that passes, or zero.
func (n *need) lastVersion(h head, passes func(spot) bool) int {
	for _, w := range n.writes(h) {
		if passes(w.spot) {
			return w.Version
		}
	}
	return 0
}

// closesAny reports whether the actor lacks a grant for anything that the document has or had, and the contract lets it read.
func (l *lens) closesAny(h head) bool {
	return l.lastVersion(h, func(s spot) bool { return !l.opensAll(s.Marks) && l.check(contract.Read, s).Allowed }) > 0
}

// traceOf returns what a version wrote, with the marks if it has any. While an import or
// an erasure has yet to trace it, that is nothing to one who does not know all its subjects.
func (n *need) traceOf(e entry) versionTrace {
	if v, traced := versionTraces.Get(n.tx, versionKey(e.Path, e.Version.Version)); traced {
		return v
	}
	if !n.knows(e.Subjects...) {
		return versionTrace{}
	}
	return versionTrace{Wrote: e.Wrote}
}

// known returns the subjects that the actor has a grant for, or has itself named in the document.
func (n *need) known(all op.About) op.About {
	if n.knows(all.Subjects...) {
		return all
	}
	var labels []op.Label
	for _, m := range n.trace().Marks {
		if n.reader.SameAuthor(m.By) {
			labels = op.About{Subjects: m.Own}.With(labels...)
		}
	}
	named := op.Select(labels...)
	return op.About{Subjects: slices.DeleteFunc(slices.Clone(all.Subjects), func(s op.Subject) bool {
		return !named.Covers(op.SubjectLabel(string(s))) && !n.knows(s)
	})}
}

// outline parses a text, given the mark of each line, and closes the blocks that the actor has no need to know.
func (n *need) outline(text string, marks []int) (markdown.Outline, error) {
	o, err := parse(text)
	if err != nil || n.opensAll(marks) {
		return o, err
	}
	for i, ofBlock := range n.trace().ofBlocks(byLines(o), marks) {
		o.Blocks[i].Closed = !n.opensAll(ofBlock)
	}
	return o, nil
}

func isClosed(b markdown.Block) bool { return b.Closed }

func (n *need) refusal() error { return access.Refusal(n.tx) }

// keepsClosed checks that each closed block is still there, in order and under the same
// headings but for the title. An append may have added to one, and nothing else may.
// It closes them in next too.
func (l *lens) keepsClosed(old, next []markdown.Block) error {
	for _, was := range old {
		if !was.Closed {
			continue
		}
		i := slices.IndexFunc(next, func(b markdown.Block) bool {
			extended := l.appending && startsWithLines(b, was)
			return (extended || trimmed(b) == trimmed(was)) && slices.Equal(belowTitle(b, was), belowTitle(was, b))
		})
		if i < 0 {
			return l.refusal()
		}
		next[i].Closed, next = true, next[i+1:]
	}
	return nil
}

// belowTitle returns a block's headings, less the first if that is a title for it or for its other version.
func belowTitle(b, other markdown.Block) []string {
	if b.Titled || other.Titled && len(b.Headings) == len(other.Headings) {
		return b.Headings[1:]
	}
	return b.Headings
}
