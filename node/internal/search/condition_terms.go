package search

import (
	"iter"
	"slices"

	"folkmoot/node/internal/table"
)

// Terms matches the documents that have a term of any of its sets. All the sets count as one word of a query.
type Terms struct {
	Sets []TermSet
	// Scored is set for words of a text. Tags and numbers add nothing to a score.
	Scored bool
}

// TermSet is one term, or those in a range that pass a test.
type TermSet struct {
	from, to string // to is empty for one term
	accepts  func(text string) bool
	// Weight is how many times each occurrence counts in a score.
	Weight float64
}

// Exactly returns the set of one term.
func Exactly(term string) TermSet { return TermSet{from: term} }

// Starting returns the attribute's terms whose text has a prefix, and passes the test if there is one.
func (a Attribute) Starting(prefix string, accepts func(text string) bool) TermSet {
	span := table.Prefix(a.Term(prefix))
	return TermSet{from: span.From, to: span.To, accepts: accepts}
}

// Between is Starting for the terms that start with a number from least to most, as [Ordered] writes it.
func (a Attribute) Between(least, most float64, accepts func(text string) bool) TermSet {
	return TermSet{from: a.Term(Ordered(least)), to: table.Prefix(a.Term(Ordered(most))).To, accepts: accepts}
}

func (s *TermSet) has(term string) bool {
	if s.to == "" {
		return term == s.from
	}
	return s.from <= term && term < s.to && (s.accepts == nil || s.accepts(term[termHeadBytes:]))
}

// candidates yields the terms in the set's range, whether or not they pass its test.
func (s *TermSet) candidates(l *layer) iter.Seq[string] {
	return func(yield func(string) bool) {
		if s.to == "" {
			yield(s.from)
			return
		}
		l.terms.sorted.Ascend(s.from, func(term string) bool {
			l.spend(1 + len(term)/8)
			return term < s.to && yield(term)
		})
	}
}

func (c *Terms) cost(l *layer, limit int) (sum int) {
	for i := range c.Sets {
		for term := range c.Sets[i].candidates(l) {
			if sum++; c.Sets[i].has(term) {
				sum += l.terms.find(term).size
			}
			if sum > limit {
				return sum
			}
		}
	}
	return sum
}

func (c *Terms) list(l *layer) []uint32 {
	found := union{layer: l}
	for i := range c.Sets {
		for term := range c.Sets[i].candidates(l) {
			if !c.Sets[i].has(term) {
				continue
			}
			for _, block := range l.terms.find(term).blocks {
				for _, p := range block {
					found.add(p.slot())
				}
			}
		}
	}
	return found.sorted()
}

// frequency returns how often a document has the terms, with each set's weight, and whether it has any.
func (c *Terms) frequency(l *layer, slot uint32) (sum float64, found bool) {
	l.spend(len(c.Sets))
	for i := range c.Sets {
		set, times := &c.Sets[i], 0
		if set.to == "" {
			times = l.terms.find(set.from).weightOf(slot)
		} else {
			l.spend(len(l.documents[slot].terms))
			for _, id := range l.documents[slot].terms {
				if list := &l.terms.lists[id]; set.has(list.term) {
					times += list.weightOf(slot)
				}
			}
		}
		sum, found = sum+float64(times)*set.Weight, found || times > 0
	}
	return sum, found
}

func (c *Terms) holds(l *layer, slot uint32) bool {
	_, found := c.frequency(l, slot)
	return found
}

// Near matches the documents that have all its parts, with those that are words close together in one text.
type Near struct {
	And
	// Slop is how many other words may lie between them, in all.
	Slop    int
	InOrder bool
}

func (c Near) list(l *layer) []uint32 { return l.keep(c.And.list(l), c.close) }

func (c Near) holds(l *layer, slot uint32) bool { return c.And.holds(l, slot) && c.close(l, slot) }

func (c Near) close(l *layer, slot uint32) bool {
	var words [][]TermSet
	for _, part := range c.And {
		if sets := wordsOf(part); sets != nil {
			words = append(words, sets)
		}
	}
	d := &l.documents[slot]
	return len(words) < 2 || slices.ContainsFunc(d.attributes.texts, func(text []occurrence) bool {
		positions := make([][]int, len(words))
		for i, sets := range words {
			l.spend(len(text) * len(sets))
			for at, o := range text {
				word, stem := l.terms.lists[d.terms[o.word]].term, l.terms.lists[d.terms[o.stem]].term
				if slices.ContainsFunc(sets, func(s TermSet) bool { return s.has(word) || s.has(stem) }) {
					positions[i] = append(positions[i], at)
				}
			}
			if positions[i] == nil {
				return false
			}
		}
		return slices.ContainsFunc(slices.Concat(positions...), func(start int) bool {
			l.spend(len(positions))
			return c.fitsFrom(start, positions)
		})
	})
}

// fitsFrom reports whether each word has a position at or after the start, and close enough to it.
func (c Near) fitsFrom(start int, positions [][]int) bool {
	from := start
	for _, all := range positions {
		i, _ := slices.BinarySearch(all, from)
		if i == len(all) || all[i]-start+1-len(positions) > c.Slop {
			return false
		}
		if c.InOrder {
			from = all[i] + 1
		}
	}
	return true
}

// wordsOf returns the terms of a condition that stands for one word of a text, or else nil.
func wordsOf(c Condition) (sets []TermSet) {
	switch c := c.(type) {
	case *Terms:
		if c.Scored {
			return c.Sets
		}
	case Weighted:
		return wordsOf(c.Condition)
	case Or:
		for _, part := range c {
			more := wordsOf(part)
			if more == nil {
				return nil
			}
			sets = append(sets, more...)
		}
	}
	return sets
}
