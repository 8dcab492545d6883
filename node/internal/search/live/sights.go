package live

import (
	"slices"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

const (
	// maxSights is for how many callers an index keeps a search.Sight. Each takes a quarter of a byte for each document.
	maxSights = 256
	// maxAudienceChanges bounds an audienceLog. A sight that is older than the log judges everything again.
	maxAudienceChanges = 4096
)

// sight is what one caller may read of an index.
type sight struct {
	search.Sight
	basis table.Basis
	// seq is the last entry whose changes of audiences its verdicts allow for. Only Rights.Doubts uses it.
	seq uint64
}

// sights are an index's, by the caller's name.
type sights struct {
	mu   sync.Mutex
	kept map[string]*sight
}

// of returns the caller's sight, which is a new one if the caller's rights have changed. It is nil if verdicts cannot be kept now.
func (all *sights) of(tx *op.Tx) *sight {
	basis := table.BasisOf(tx)
	if basis == nil {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	name := tx.Caller.Name
	if s := all.kept[name]; s != nil && slices.Equal(s.basis, basis) {
		return s
	}
	if delete(all.kept, name); len(all.kept) == maxSights {
		for other := range all.kept { // at random
			delete(all.kept, other)
			break
		}
	}
	all.kept[name] = &sight{basis: basis}
	return all.kept[name]
}

func (all *sights) forget() {
	all.mu.Lock()
	defer all.mu.Unlock()
	clear(all.kept)
}

// audienceLog has the latest changes of the records, such as sessions, that stand for others' audiences.
// They change too often to be part of a table.Basis, and each bears on few verdicts.
type audienceLog struct {
	mu sync.Mutex
	// changes are those of the entries after from, up to and including to.
	changes   []audienceChange
	from, to  uint64
	consulted bool // until then, no entry need be looked at
}

type audienceChange struct {
	seq      uint64
	audience string
}

// note is given every entry, in order.
func (l *audienceLog) note(tx *op.Tx, effects op.Effects) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.consulted {
		for ref := range table.AudiencesChanged(effects) {
			l.changes = append(l.changes, audienceChange{tx.Seq(), ref.Audience()})
		}
	}
	if l.to = tx.Seq(); !l.consulted || len(l.changes) > maxAudienceChanges {
		l.changes, l.from = nil, l.to
	}
}

// doubts is search.Rights.Doubts for a sight that is about to judge by the state that tx reads.
// That may be older than the last state that it judged by, and the changes since are then doubted once more.
func (l *audienceLog) doubts(tx *op.Tx, s *sight) func(table.Readers) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := s.seq
	if l.consulted, s.seq = true, min(tx.Seq(), l.to); since < l.from {
		return func(r table.Readers) bool { return len(r.Audiences) > 0 }
	}
	changed := map[string]bool{}
	for i := len(l.changes) - 1; i >= 0 && l.changes[i].seq > since; i-- {
		changed[l.changes[i].audience] = true
	}
	if len(changed) == 0 {
		return nil
	}
	return func(r table.Readers) bool {
		return slices.ContainsFunc(r.Audiences, func(audience string) bool { return changed[audience] })
	}
}

// keptRights is rightsOf, with the caller's sight of this index. It suits work that needs to know all that is readable.
func (r *replica) keptRights(tx *op.Tx) search.Rights {
	rights := rightsOf(tx)
	if s := r.sights.of(tx); s != nil {
		rights.Sight = &s.Sight
		rights.Doubts = func() func(table.Readers) bool { return r.audiences.doubts(tx, s) }
	}
	return rights
}
