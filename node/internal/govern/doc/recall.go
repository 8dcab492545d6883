package doc

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// A document offers each of its blocks to recall, since a reader sees a block whole or not at all.
var recall = table.Recall[head]{
	Kind: "doc", Passages: passages,
	Uses: []table.Source{texts, deltas, traces, mendings}, KeyOf: pathOf,
	Show: "doc.read", Input: func(p table.Passage) map[string]string {
		if p.Title == "" {
			return map[string]string{"path": p.ID}
		}
		return map[string]string{"path": p.ID, "section": p.Title}
	},
}

func passages(tx *op.Tx, path string, h head) (all []table.Passage) {
	if isArriving(tx, path, h) || mendings.Has(tx, path) {
		return nil
	}
	h = h.whole(tx, path)
	n := need{tx: tx, path: path}
	t, text := n.trace(), storedLines(textAt(tx, path, h, h.Version))
	lines := t.marksAt(tx, path, h.Version)
	if len(h.Subjects) > 0 && (t.Version != h.Version || len(lines) != len(text.lines)) { // an import has yet to trace it
		return nil
	}
	marks, writers, namesakes := t.ofBlocks(text, lines), lastWriters(tx, path, n.writes(h)), map[string]int{}
	for i, b := range text.Blocks {
		if isEmpty(b) {
			continue
		}
		s := spot{b.Headings, b.Titled, marks[i]}
		last := writers(s)
		p := table.Passage{
			Part: partOf(b, namesakes), Separate: true, ID: path, Keywords: path, Agent: last.UpdatedBy, At: last.UpdatedAt,
			// The headings above its own may be closed to one who reads this block.
			Title: b.Heading(), Text: b.Text[b.BodyAt:], Rule: t.ruleOf(path, s),
		}
		for _, number := range s.Marks {
			m := t.Marks[number]
			p.About, p.Carried = p.And(op.About{Subjects: m.Own}), p.Carried.And(t.subjectsOf(mark{From: m.From}))
		}
		all = append(all, p)
	}
	return all
}

// partOf names a block by its heading, and by how many before it have that heading. The
// heading is hashed, since the name is stored with the block's vector.
func partOf(b markdown.Block, namesakes map[string]int) string {
	namesakes[b.Heading()]++
	return fmt.Sprintf("%016x.%04d", linePrint(b.Heading()), namesakes[b.Heading()])
}

// lastWriters returns a function that finds the last version to write a block. That is zero if its spot has been forgotten.
func lastWriters(tx *op.Tx, path string, writes []lastWrite) func(spot) Version {
	numbers, versions := map[string]int{}, map[int]Version{}
	for _, w := range slices.Backward(writes) {
		numbers[w.markedID()] = w.Version
	}
	return func(s spot) Version {
		number := numbers[s.markedID()]
		if _, known := versions[number]; !known {
			e, _ := entries.GetUnchecked(tx, versionKey(path, number))
			versions[number] = e.Version
		}
		return versions[number]
	}
}

// ruleOf returns who reads a block. It has a trace of its own, with only the block's marks,
// so that it reads no record and holds for this version of the block whatever is written later.
func (t *trace) ruleOf(path string, s spot) table.Rule {
	own, numbers := &trace{}, make([]int, len(s.Marks))
	for i, number := range s.Marks {
		m := t.Marks[number]
		m.From = nil
		for _, source := range t.Marks[number].From {
			m.From = append(m.From, own.intern(t.Marks[source]))
		}
		numbers[i] = own.intern(m)
	}
	s.Marks = numbers
	return table.Rule{
		Key: strings.Join([]string{path, s.markedID(), string(op.Encode(own.Marks))}, "\x00"),
		Admits: func(tx *op.Tx) bool {
			// A search asks this of every block, so it makes no lens, whose memory of verdicts would cost more than the one verdict.
			n := need{tx: tx, reader: tx.Caller, loaded: own, opened: map[int]bool{}}
			scope := contracts.Current(tx).Scope(contract.Target{Name: path})
			verdict := scope.Check(contracts.Actor(tx, tx.Caller), contract.Read, s.in(path))
			return verdict.Allowed && n.opensAll(s.Marks) && !isBeingErased(tx, path)
		},
	}
}
