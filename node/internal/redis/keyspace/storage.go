package keyspace

import (
	"iter"
	"slices"
	"sort"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// storage is all the elements under one prefix, in gaps or not, whether each has its own record or is in a run.
type storage struct {
	tx      *op.Tx
	prefix  string
	singles table.Space // the elements that have their own records
	packed  bool        // there may be runs
	latest  run         // the last that was read, since the next name is often in it too
}

func openStorage(tx *op.Tx, prefix string, mayBePacked bool) storage {
	return storage{tx: tx, prefix: prefix, singles: elements.Under(prefix), packed: mayBePacked && hasRuns(tx, prefix)}
}

// element describes an element of a run. Unlike a record, it has no Version.
func (p Part) element() Element { return Element{Name: p.Name, Tag: p.Tag, Size: len(p.Value)} }

func (s *storage) read(record op.Record) run {
	s.latest = decodeRun(s.tx.Value(record))
	s.tx.CountRead(-record.Size) // only the values that the command takes from it count
	return s.latest
}

// runFrom returns the first run that does not end before name, or nil.
func (s *storage) runFrom(name string) run {
	if !s.packed {
		return nil
	}
	if r := s.latest; r != nil && r.first() <= name && name <= r.last() {
		return r
	}
	return s.readFirst(runs.Ascend(s.tx, Under(s.prefix, table.Span{From: name})))
}

// readFirst is not inlined, or its loop's allocations would fall on every collection that has no runs.
//
//go:noinline
func (s *storage) readFirst(records iter.Seq[op.Record]) run {
	for record := range records {
		return s.read(record)
	}
	return nil
}

// runAround returns the run whose first and last names enclose name, or nil.
func (s *storage) runAround(name string) run {
	if r := s.runFrom(name); r != nil && r.first() <= name {
		return r
	}
	return nil
}

func (s *storage) unpack(r run) {
	runs.Delete(s.tx, s.prefix+r.last())
	for _, p := range r {
		s.singles.Put(s.tx, p.Name, p.Value, p.Tag, op.Never)
	}
	s.latest = nil
}

func (s *storage) get(name string) (Element, bool) {
	e, found := s.singles.Get(s.tx, name)
	if !found {
		r := s.runAround(name)
		if i, inRun := r.search(name); inRun {
			return r[i].element(), true
		}
	}
	return e, found
}

// isPacked reports whether an element was found in a run.
func isPacked(e Element) bool { return e.Version == 0 }

// packedValue returns the bytes of an element that was found in a run, and has not been changed since.
func (s *storage) packedValue(e Element) []byte {
	r := s.runAround(e.Name)
	if i, inRun := r.search(e.Name); inRun {
		s.tx.CountRead(e.Size)
		return r[i].Value
	}
	e, _ = s.singles.Get(s.tx, e.Name) // its run has been unpacked
	return s.tx.Value(e)
}

func (s *storage) put(name string, value []byte, tag uint64) (added bool) {
	if r := s.runAround(name); r != nil {
		s.unpack(r)
	}
	return s.singles.Put(s.tx, name, value, tag, op.Never)
}

func (s *storage) delete(name string) (found bool) {
	r := s.runAround(name)
	if _, inRun := r.search(name); inRun {
		s.unpack(r)
	}
	return s.singles.Delete(s.tx, name)
}

func within(span table.Span, name string) bool {
	return span.From <= name && (span.To == "" || name < span.To)
}

// yieldAll reports whether the loop wants more.
func yieldAll(all iter.Seq[Element], yield func(Element) bool) bool {
	for e := range all {
		if !yield(e) {
			return false
		}
	}
	return true
}

// yieldParts is yieldAll for those of a run's elements that are in the span.
func yieldParts(all iter.Seq2[int, Part], span table.Span, yield func(Element) bool) bool {
	for _, p := range all {
		if within(span, p.Name) && !yield(p.element()) {
			return false
		}
	}
	return true
}

func (s *storage) ascend(span table.Span) iter.Seq[Element] {
	if !s.packed {
		return s.singles.Ascend(s.tx, span)
	}
	return func(yield func(Element) bool) {
		rest := span
		for r := s.runFrom(rest.From); r != nil && (span.To == "" || r.first() < span.To); r = s.runFrom(rest.From) {
			before := table.Span{From: rest.From, To: r.first()}
			if before.From < before.To && !yieldAll(s.singles.Ascend(s.tx, before), yield) || !yieldParts(slices.All(r), span, yield) {
				return
			}
			rest.From = r.last() + "\x00"
		}
		yieldAll(s.singles.Ascend(s.tx, rest), yield)
	}
}

func (s *storage) descend(span table.Span) iter.Seq[Element] {
	if !s.packed {
		return s.singles.Descend(s.tx, span)
	}
	return func(yield func(Element) bool) {
		rest := span
		for r := s.lastRunIn(rest); r != nil; r = s.lastRunIn(rest) {
			after := table.Span{From: r.last() + "\x00", To: rest.To}
			if !yieldAll(s.singles.Descend(s.tx, after), yield) || !yieldParts(slices.Backward(r), span, yield) || r.first() <= span.From {
				return
			}
			rest.To = r.first()
		}
		yieldAll(s.singles.Descend(s.tx, rest), yield)
	}
}

// lastRunIn returns the last run that reaches into the span, or nil.
func (s *storage) lastRunIn(span table.Span) run {
	if r := s.runFrom(span.To); span.To != "" && r != nil && r.first() < span.To {
		return r
	}
	return s.readFirst(runs.Descend(s.tx, Under(s.prefix, span)))
}

// packedBefore counts the elements that precede name in the run around it.
func (s *storage) packedBefore(name string) int {
	i, _ := s.runAround(name).search(name)
	return i
}

// count returns the number of elements in the span, in logarithmic time.
func (s *storage) count(names table.Span) int {
	span := Under(s.prefix, names)
	n := elements.Rank(s.tx, span.To) - elements.Rank(s.tx, span.From)
	if s.packed { // no name precedes the empty one, so a span with no end adds nothing
		n += runElements*(runs.Rank(s.tx, span.To)-runs.Rank(s.tx, span.From)) + s.packedBefore(names.To) - s.packedBefore(names.From)
	}
	return max(n, 0)
}

// ranks returns a function that finds the element with i others between from and it. There must be one.
// It takes logarithmic time, and is good until the next change to any key.
func (s *storage) ranks(from string) func(i int) Element {
	firstSingle := s.singles.Rank(s.tx, from)
	single := func(i int) Element {
		e, _ := s.singles.At(s.tx, firstSingle+i)
		return e
	}
	if !s.packed {
		return single
	}
	span := Under(s.prefix, table.Span{From: from})
	firstRun, skipped := runs.Rank(s.tx, span.From), s.packedBefore(from)
	runCount, starts := runs.Rank(s.tx, span.To)-firstRun, map[int]int{}
	record := func(n int) op.Record {
		r, _ := runs.At(s.tx, firstRun+n)
		return r
	}
	start := func(n int) int { // the rank of the nth run's first element
		if _, known := starts[n]; !known {
			starts[n] = n*runElements - skipped + elements.Rank(s.tx, record(n).Name) - firstSingle
		}
		return starts[n]
	}
	return func(i int) Element {
		n := sort.Search(runCount, func(n int) bool { return i < start(n)+runElements })
		if n < runCount && start(n) <= i {
			return s.read(record(n))[i-start(n)].element()
		}
		return single(i - n*runElements + skipped)
	}
}
