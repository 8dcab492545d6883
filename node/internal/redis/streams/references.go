package streams

import (
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// What a removal does about the groups that have yet to acknowledge an entry. Without an option it is keepRefs.
const (
	keepRefs   = "keepref" // the entry goes, and stays pending
	deleteRefs = "delref"  // it goes, and is no longer pending
	onlyAcked  = "acked"   // it stays until every group has read and acknowledged it
)

func isRefOption(option string) bool {
	return option == keepRefs || option == deleteRefs || option == onlyAcked
}

// What XDELEX and XACKDEL answer for an id.
const (
	noEntry      reply.Int = -1
	entryRemoved reply.Int = 1
	stillNeeded  reply.Int = 2
)

// removal is one XDELEX or XACKDEL.
type removal struct {
	stream  *stream
	refs    string
	groups  []*group // unless refs is keepRefs
	words   [][]byte // the ids
	removed bool
}

func parseRemoval(s *stream, args [][]byte) (*removal, error) {
	r := &removal{stream: s}
	for len(args) > 0 {
		switch option := command.Option(args[0]); {
		case isRefOption(option) && r.refs == "":
			r.refs, args = option, args[1:]
		case option == "ids" && len(args) > 1:
			count, err := command.IntAtLeast(args[1], 1, "Number of IDs must be a positive integer")
			if err != nil {
				return nil, err
			}
			if count > int64(len(args)-2) {
				return nil, op.Invalid("The `numids` parameter must match the number of arguments")
			}
			r.words, args = args[2:2+count], args[2+count:]
		default:
			return nil, command.ErrSyntax
		}
	}
	if r.words == nil {
		return nil, op.Invalid("IDS option is required")
	}
	if r.refs == deleteRefs || r.refs == onlyAcked {
		r.groups = slices.Collect(s.groups())
	}
	return r, checkLookups(len(r.words), r.groups)
}

func checkLookups(ids int, groups []*group) error {
	if ids*len(groups) > maxRemoved {
		return op.TooLarge("%d entries in %d groups is too much to look up at once; remove fewer at a time", ids, len(groups))
	}
	return nil
}

// run answers for each id, or with noEntry for all if the stream or the group is not there.
func (r *removal) run(there bool, answer func(id) reply.Int) (reply.Reply, error) {
	answers := slices.Repeat(reply.Array{noEntry}, len(r.words))
	if !there {
		return answers, nil
	}
	ids, err := parseIDs(r.words)
	if err != nil {
		return nil, err
	}
	for n, i := range ids {
		answers[n] = answer(i)
	}
	if r.removed {
		return answers, r.stream.save("xdel")
	}
	return answers, r.stream.saveGroups()
}

func (r *removal) remove(i id) reply.Int {
	for _, g := range r.groups {
		p, isPending := g.pending(i)
		if r.refs == onlyAcked && (isPending || g.delivered.before(i)) {
			return stillNeeded
		}
		if isPending {
			g.forget(p)
		}
	}
	if !r.stream.deleteEntry(i) {
		return noEntry
	}
	r.removed = true
	return entryRemoved
}

func xdelex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r, err := parseRemoval(writeStream(tx, args[0]), args[1:])
	if err != nil {
		return nil, err
	}
	return r.run(r.stream.Exists(), r.remove)
}

func xackdel(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r, err := parseRemoval(writeStream(tx, args[0]), args[2:])
	if err != nil {
		return nil, err
	}
	g := r.stream.group(args[1])
	return r.run(g != nil, func(i id) reply.Int {
		p, isPending := g.pending(i)
		if !isPending {
			return noEntry
		}
		g.forget(p)
		return max(r.remove(i), entryRemoved) // even if it had left the stream before
	})
}

// forgetOldest takes so many of the oldest entries out of every group's pending ones.
func (s *stream) forgetOldest(count int64) error {
	first, last, forgotten := s.first(entries), idOf(s.Item(int(count-1)).Name), 0
	for _, g := range slices.Collect(s.groups()) {
		for e := range s.Ascend(g.pendingIndex().between(first, last)) {
			if forgotten++; forgotten > maxRemoved {
				return op.TooLarge("the trim would drop more than %d pending entries; trim less at a time", maxRemoved)
			}
			if s.Has(entries.name(idOf(e.Name))) {
				g.forget(g.pendingIn(e))
			}
		}
	}
	return nil
}

// removeAcked removes up to most of the oldest entries in a span that every group has read and acknowledged.
func (s *stream) removeAcked(span table.Span, most int64) (removed int64, err error) {
	runs, err := s.ackedRuns(span, most)
	for _, run := range runs {
		s.RemoveItems(run.kept, run.length)
		removed += int64(run.length)
	}
	return removed, err
}

// ackedRun is neighbouring entries that may go, after so many that must stay.
type ackedRun struct{ kept, length int }

// ackedRuns walks the entries and each group's pending ones together.
func (s *stream) ackedRuns(span table.Span, most int64) (runs []ackedRun, err error) {
	groups := slices.Collect(s.groups())
	walks := make([]pendingWalk, len(groups))
	for n, g := range groups {
		span.To = min(span.To, entries.after(g.delivered).From)
		next, stop := iter.Pull(s.Ascend(g.pendingIndex().from(s.first(entries))))
		defer stop()
		walks[n].next = next
	}
	kept := 0
	for e := range s.Ascend(span) {
		i, isPending := idOf(e.Name), false
		for n := range walks {
			isPending = isPending || walks[n].reaches(i)
		}
		if isPending {
			kept++
			if err := checkLookups(kept, groups); err != nil {
				return nil, err
			}
			continue
		}
		if len(runs) == 0 || runs[len(runs)-1].kept != kept {
			runs = append(runs, ackedRun{kept: kept})
		}
		runs[len(runs)-1].length++
		if most--; most == 0 {
			break
		}
	}
	return runs, nil
}

// pendingWalk is a place among a group's pending entries.
type pendingWalk struct {
	next func() (keyspace.Element, bool)
	at   id
}

// reaches goes on as far as an id, and reports whether that is pending.
func (w *pendingWalk) reaches(i id) bool {
	for w.at.before(i) {
		e, more := w.next()
		if !more {
			return false
		}
		w.at = idOf(e.Name)
	}
	return w.at == i
}
