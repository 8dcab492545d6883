package doc

import (
	"slices"
	"sort"
	"strings"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// tailDraft is an append that has been judged on a document's abridgement, by the same code as any other change.
// This file adds no rule. It only decides whether the abridgement can stand for the document. If it
// cannot, or if the append is refused, the caller goes through the whole document, which then has the last word.
type tailDraft struct {
	tail // with the append made
	replacement
}

// draftOnTail reports false unless the append is allowed, and is all that it would be on the whole document.
func draftOnTail(tx *op.Tx, place Place, in editInput, change edit) (d draft, ok bool) {
	t, found := tailOf(tx, place.Path)
	if !found {
		return d, false
	}
	l := in.lens(tx, place)
	short, _ := traces.Get(tx, place.Path)
	short.Lines = t.Marks
	l.useTrace(&short)
	d = draft{opened: opened{Place: place, lens: l, head: storedHead(tx, place.Path)}, before: t.Text}
	beginsTrace := short.Version == 0 && len(in.Subjects) > 0
	needsEarlierSpots := in.IfVersion != nil && d.lastVersion(d.head, d.concerns) == 0
	if t.isDue(d.head.Version) || !t.saves() || beginsTrace || needsEarlierSpots {
		return d, false
	}
	d, err := d.changed(tx, in.IfVersion, change, stamp{at: tx.Time()})
	if err != nil || !t.hasPlace(d) || !t.isSelfContained(d) || !t.findRepeats(d, in.About) {
		return d, false
	}
	if d, err = d.versioned(tx, in.version(tx)); err != nil || short.Removed != nil {
		return d, false
	}
	if len(d.entry.Subjects) > len(d.head.Subjects) {
		t.About = t.And(in.Without(op.Select(d.head.With()...)))
	}

	var r replacement
	t.abridgement, r, ok = t.replaced(d.next.Text, short.Lines)
	bytes, lines := t.size()
	d.onTail = &tailDraft{t, r}
	// A new heading in the middle could come to be over blocks that are left out.
	ok = ok && (r.atEnd || len(d.next.Blocks) == len(d.old.Blocks))
	return d, ok && markdown.WithinLimits(bytes, lines, t.Headings+d.next.HeadingCount())
}

// hasPlace reports whether no block that is left out bears on where the append goes.
func (t *tail) hasPlace(d draft) bool {
	if !t.Partial {
		return true
	}
	if d.Section == "" { // it goes after the last block that the actor sees
		readsAll := d.scope.CheckWhole(d.who, contract.Read).Allowed && d.opensAll(t.Absent)
		return readsAll && !slices.ContainsFunc(d.old.Blocks, d.hides)
	}
	if t.marksOf(d.tx, d.Path, namePrint(d.Section)) != nil {
		return false
	}
	at, _ := d.locate(d.old, d.Section)
	if at < 0 || contract.Fold(d.old.Blocks[at].Heading()) != contract.Fold(d.Section) {
		return !d.scope.Sectioned() // or a rule may take another heading for it
	}
	// The section must be there from the block before it to the one after.
	for _, b := range d.old.Blocks[at:min(d.old.End(at)+1, len(d.old.Blocks))] {
		line := strings.Count(t.Text[:b.Start], "\n")
		if _, found := t.skipped(line, line+1); found {
			return false
		}
	}
	return true
}

// isSelfContained reports whether the append adds some text, and means nothing new for the text that is left out.
func (t *tail) isSelfContained(d draft) bool {
	old, next := d.old, d.next
	same := between(old.Text, next.Text).Keep
	switch {
	case lacking(next.Blocks, old.Blocks) == nil, len(next.Blocks) < len(old.Blocks), old.FrontMatter != next.FrontMatter:
		return false
	case blocksBefore(next, same) != blocksBefore(old, same), len(next.Quoted) != len(old.Quoted): // it may underline old lines
		return false
	case len(old.Blocks) > 1 && old.Blocks[1].Titled != next.Blocks[1].Titled:
		return false
	case len(d.head.Subjects) == 0:
		return true
	}
	// A trace tells apart the blocks that have the same headings, and needs them all for that.
	counts := map[string]int{}
	for _, b := range next.Blocks {
		counts[spotOf(b).id()]++
	}
	return !slices.ContainsFunc(d.wrote, func(s spot) bool {
		return counts[s.id()] != 1 || t.Partial && t.marksOf(d.tx, d.Path, spotPrint(s)) != nil
	})
}

func blocksBefore(o markdown.Outline, at int) int {
	return sort.Search(len(o.Blocks), func(i int) bool { return o.Blocks[i].Start >= at })
}

// findRepeats tells the trace which tagged lines of the document an untagged append may repeat.
// It reports false if a line has several marks, and only the document can show which is furthest down.
func (t *tail) findRepeats(d draft, named op.About) bool {
	if len(d.head.Subjects) == 0 || len(named.Subjects) > 0 {
		return true
	}
	sources, c := map[uint64]int{}, compare(byLines(d.old), byLines(d.next))
	for _, i := range c.added {
		hash := linePrint(c.next.lines[i].text)
		marks := slices.Compact(t.marksOf(d.tx, d.Path, hash))
		if len(marks) > 1 && t.Inserted {
			return false
		} else if len(marks) > 0 {
			sources[hash] = marks[len(marks)-1]
		}
	}
	d.trace().sources = sources
	return true
}

// saveOnTail stores an append, given the head as it leaves it, and returns its delta.
func (d *draft) saveOnTail(tx *op.Tx, h head) delta {
	t, r, short, text := d.onTail.tail, d.onTail.replacement, d.trace(), byLines(d.next)
	d.traced.Keep, d.traced.Tail, d.traced.Lines = r.marks.Keep, r.marks.Tail, r.marks.Lines
	var added []fingerprint
	for i, mark := range r.marks.Lines {
		if line := text.lines[r.from+i].text; short.Marks[mark].tagged() && !isBlank(line) {
			added = append(added, fingerprint{linePrint(line), mark})
		}
	}
	t.Inserted = t.Inserted || !r.atEnd
	d.storeTail(tx, t, text, h, added)
	if len(h.Spots) > maxShortSpots || len(short.Spots) > maxShortSpots {
		storeApart(tx, d.Path, h.whole(tx, d.Path), short.whole(tx, d.Path))
	} else {
		storeShort(tx, d.Path, h, *short)
	}
	return r.text
}

// beginTail gives a tail to a document that an append has just settled, if that is of use. It reports whether it did.
func (d *draft) beginTail(tx *op.Tx, h head, bySection bool) bool {
	if len(d.next.Text) < minTailedBytes {
		return false
	}
	whole, text := *d.trace(), byLines(d.next)
	var tagged []fingerprint
	for hash, mark := range whole.repeatable(text) {
		tagged = append(tagged, fingerprint{hash, mark})
	}
	t := tail{abridgement: abridgement{Text: d.next.Text, Marks: whole.Lines}, Base: h.Version, BySection: bySection}
	if !d.storeTail(tx, t, text, h, tagged) {
		return false
	}
	whole.LinesAt = h.Version
	storeApart(tx, d.Path, h, whole)
	return true
}

// storeTail abridges a tail's text as far as it can, and stores it with some more fingerprints.
// It stores nothing, and reports false, if that is a whole document which it cannot make short enough.
func (d *draft) storeTail(tx *op.Tx, t tail, text lined, h head, added []fingerprint) bool {
	t.BySection = t.BySection || d.Section != "" || slices.ContainsFunc(d.old.Blocks, d.hides)
	kept := blocksToKeep(text, t.BySection, h.Spots[:min(len(h.Spots), recentSpots)])
	if shorter, ok := t.shortened(text, d.trace(), kept); ok {
		t.abridgement, added = shorter, append(added, blockPrints(text.Blocks, kept)...)
	}
	if d.onTail == nil && !t.saves() {
		return false
	}
	t.notePrints(tx, versionKey(d.Path, h.Version), added)
	tails.Put(tx, d.Path, t)
	return true
}
