package table

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Space is an ordered range of raw records that no other space can reach.
// Most features want a Table instead.
type Space struct {
	name, prefix string

	settings []op.Setting // that are read from it
	timer    *Timer
	feed     *Feed
	table    *base // if its records are a table's
	raw      *RawSpec
	part     func(key string) string // see Divide

	partTimers, whole *Space // see PartTimer

	indexAnnounced bool // some index of its table has a feed
}

var spaces = map[string]*Space{}

// NewSpace declares a space. Its name is stored with every key.
func NewSpace(name string) *Space {
	if spaces[name] != nil {
		panic("two spaces are named " + name)
	}
	spaces[name] = &Space{name: name, prefix: name + "\x00"}
	return spaces[name]
}

// Under returns the part of the space whose keys start with prefix, in which keys lack that prefix.
func (s *Space) Under(prefix string) Space {
	part := *s
	part.prefix += prefix
	return part
}

// Names returns the name of every table, space and timer that has been declared.
func Names() []string { return slices.Sorted(maps.Keys(spaces)) }

// locate splits a name in the store into its space, which is nil if none is declared, and its key there.
func locate(name string) (*Space, string) {
	space, key, _ := strings.Cut(name, "\x00")
	return spaces[space], key
}

// Divide splits the space into a few parts, each with the keys that start alike. Part returns that start.
func (s *Space) Divide(part func(key string) string) { s.part = part }

// Family is for ttlstore.Options. A family is a space, or a part of one that is divided.
func Family(name string) string {
	space, key := locate(name)
	size := len(name) - len(key)
	if space != nil && space.part != nil {
		size += len(space.part(key))
	}
	return name[:size]
}

// Span is the keys with From <= key < To. An empty To has no end.
type Span struct{ From, To string }

// All is the span of every key.
var All = Span{}

// Prefix returns the span of keys that start with prefix.
func Prefix(prefix string) Span {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Span{From: prefix, To: string(end)}
}

// Only returns the span of one key.
func Only(key string) Span { return Span{From: key, To: key + "\x00"} }

// After narrows the span to the keys after a cursor, such as a page's. An empty cursor changes nothing.
func (s Span) After(cursor string) Span {
	if cursor != "" {
		s.From = max(s.From, cursor+"\x00")
	}
	return s
}

// within returns the span's bounds among the names that start with prefix.
func (s Span) within(prefix string) (from, to string) {
	if s.To == "" {
		return prefix + s.From, Prefix(prefix).To
	}
	return prefix + s.From, prefix + s.To
}

// own takes the space's prefix off a record's name, and reports whether the record is the space's.
func (s *Space) own(r op.Record, found bool) (op.Record, bool) {
	if found {
		r.Name, found = strings.CutPrefix(r.Name, s.prefix)
	}
	return r, found
}

func (s *Space) ownAll(records iter.Seq[op.Record]) iter.Seq[op.Record] {
	return func(yield func(op.Record) bool) {
		for r := range records {
			if r, ok := s.own(r, true); ok && !yield(r) {
				return
			}
		}
	}
}

// Get returns the record under key, unless it has expired. Its Name is the key.
func (s *Space) Get(tx *op.Tx, key string) (op.Record, bool) {
	return s.own(tx.View().Get(s.prefix + key))
}

// Prefetch makes it quicker to get the keys that are these suffixes after prefix, and their values if asked.
func (s *Space) Prefetch(tx *op.Tx, prefix string, suffixes [][]byte, values bool) {
	tx.View().Prefetch(s.prefix+prefix, suffixes, values)
}

// Has reports whether there is a record under key.
func (s *Space) Has(tx *op.Tx, key string) bool {
	_, found := tx.View().Get(s.prefix + key)
	return found
}

// Lapsed returns the record under key if it has expired and is still to be removed.
func (s *Space) Lapsed(tx *op.Tx, key string) (op.Record, bool) {
	return s.own(tx.View().Lapsed(s.prefix + key))
}

func (s *Space) writer(tx *op.Tx) *ttlstore.Tx {
	for _, setting := range s.settings {
		setting.Invalidate(tx)
	}
	return tx.Writer()
}

// Put stores value, which the handler must not modify afterwards. The tag is kept in memory.
// It reports whether there was no record under key, live or lapsed.
func (s *Space) Put(tx *op.Tx, key string, value []byte, tag uint64, expires op.Instant) (added bool) {
	return s.writer(tx).Put(s.prefix+key, value, tag, int64(expires))
}

// Amend changes a record's tag and expiry without rewriting its value.
func (s *Space) Amend(tx *op.Tx, key string, tag uint64, expires op.Instant) {
	s.writer(tx).Amend(s.prefix+key, tag, int64(expires))
}

// Delete removes the record under key, and reports whether there was one.
func (s *Space) Delete(tx *op.Tx, key string) (found bool) {
	return s.writer(tx).Delete(s.prefix + key)
}

// Ascend yields the span's records in order. Changes made during the loop do not affect it.
func (s *Space) Ascend(tx *op.Tx, span Span) iter.Seq[op.Record] {
	return s.ownAll(tx.View().Ascend(span.within(s.prefix)))
}

// Descend yields what Ascend does, in reverse.
func (s *Space) Descend(tx *op.Tx, span Span) iter.Seq[op.Record] {
	return s.ownAll(tx.View().Descend(span.within(s.prefix)))
}

// Keys yields the span's keys in order.
func (s *Space) Keys(tx *op.Tx, span Span) iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := range s.Ascend(tx, span) {
			if !yield(r.Name) {
				return
			}
		}
	}
}

// Deadlines is a number of deadlines, with their mean.
type Deadlines = ttlstore.Deadlines

// Expiring returns the expiries that one part of a divided space has yet to reach, without visiting its records.
func (s *Space) Expiring(tx *op.Tx, part string) Deadlines { return tx.View().Ahead(s.prefix + part) }

// Count returns the number of records in the span, without visiting them.
func (s *Space) Count(tx *op.Tx, span Span) int { return tx.View().Count(span.within(s.prefix)) }

// Rank returns a position for At. The difference of two ranks is the number of
// records between their keys, expired ones included.
func (s *Space) Rank(tx *op.Tx, key string) int { return tx.View().Rank(s.prefix + key) }

// At returns the record at a position from Rank, even if it has expired.
func (s *Space) At(tx *op.Tx, rank int) (op.Record, bool) { return s.own(tx.View().At(rank)) }

// Changed yields the keys of this space that an entry changed.
func (s *Space) Changed(effects op.Effects) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.Touched(effects)(func(key string) bool { return yield(strings.Clone(key)) })
	}
}

// Touched is Changed with no copying, so its keys must not be kept.
func (s *Space) Touched(effects op.Effects) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.Touches(effects)(func(key string, _ ttlstore.Touch) bool { return yield(key) })
	}
}

// Touches is Touched with each key's record, before and after the change.
func (s *Space) Touches(effects op.Effects) iter.Seq2[string, ttlstore.Touch] {
	return func(yield func(string, ttlstore.Touch) bool) {
		for _, touch := range effects.Touched {
			if key, ok := strings.CutPrefix(touch.Name(), s.prefix); ok && !yield(key, touch) {
				return
			}
		}
	}
}

// Deleted yields the keys of this space that an entry deleted. They must not be kept.
func (s *Space) Deleted(effects op.Effects) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key, touch := range s.Touches(effects) {
			if touch.Now == nil && !yield(key) {
				return
			}
		}
	}
}
