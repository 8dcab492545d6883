package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Feed announces each change to some tables as an event, whether a call, a timer or expiry made it.
type Feed struct {
	Kind string
	// Name returns what the caller knows the record as, and whether the caller may know of it.
	// It runs at delivery, when the record may have changed again or gone.
	Name func(tx *op.Tx, key string) (name string, visible bool)

	while *index // see AnnounceWhile
}

var (
	feedKinds  []string
	indexFeeds = map[string]*Feed{} // by the index's prefix
)

// Announced is a Table, a Space or an Index.
type Announced interface{ announceIn(*Feed) }

func (s *Space) announceIn(f *Feed) { s.feed = f }
func (t *base) announceIn(f *Feed)  { t.space.feed = f }
func (x *index) announceIn(f *Feed) { indexFeeds[x.prefix], x.table.space.indexAnnounced = f, true }

// Announce declares a feed. A key that one entry changes in several of its sources is announced once.
// An index announces each entry that comes or goes, as its key, a slash and its record's key.
// So it can tell who knew of a record that is gone.
func Announce(kind string, name func(tx *op.Tx, key string) (string, bool), sources ...Announced) {
	feed := &Feed{Kind: kind, Name: name}
	for _, source := range sources {
		source.announceIn(feed)
	}
	feedKinds = append(feedKinds, kind)
}

// AnnounceWhile is Announce for the records of an index's table, from when each gets the empty key
// in that index until it loses it. What happens to a record after that is not announced.
func AnnounceWhile[T any](kind string, name func(tx *op.Tx, key string) (string, bool), x Index[T]) {
	Announce(kind, name, x.table, x)
	indexFeeds[x.prefix].while = x.index
}

// ByKey is the Name of a feed whose keys are names that every caller may know.
func ByKey(_ *op.Tx, key string) (string, bool) { return key, true }

// FeedKinds returns the kinds of every feed, sorted.
func FeedKinds() []string { return slices.Compact(slices.Sorted(slices.Values(feedKinds))) }

// Change is a change to a record of a feed.
type Change struct {
	Feed *Feed
	Key  string
}

// Announcement is a change with the header that its record then had, by which to judge who may hear of it.
type Announcement struct {
	Change
	record *op.Record // nil if it had no header
}

// Name returns what the caller knows the record as, and whether the caller may know of the change.
func (a Announcement) Name(tx *op.Tx) (name string, visible bool) {
	if a.record != nil {
		r := *a.record
		space, stored := locate(r.Name)
		if r.Name = stored; space.table.judge(tx, r) != nil {
			return "", false
		}
	}
	return a.Feed.Name(tx, a.Key)
}

// Subjects returns the labels of the people whom a visible announcement's name may tell of: those of its record, and of that one's parent.
// Where the guards have not let the caller read about them, as in a document, it returns only those that pass known.
func (a Announcement) Subjects(tx *op.Tx, known func(op.Subject) bool) (subjects []op.Label) {
	if a.record == nil {
		return nil
	}
	add := func(t *base, r op.Record) {
		judged := !t.selfJudged && t.judge(tx, r) == nil
		for _, l := range WithKeySubjects(tx, labelsIn(r)) {
			if subject, ok := l.Subject(); ok && (judged || known(subject)) {
				subjects = append(subjects, l)
			}
		}
	}
	space, _ := locate(a.record.Name)
	add(space.table, *a.record)
	if parent := parentOf(*a.record); parent != (Ref{}) {
		r, _ := parent.record(tx)
		add(parent.space().table, r)
	}
	return subjects
}

// Bytes is about how much memory the announcement keeps in use.
func (a Announcement) Bytes() int {
	bytes := len(a.Key)
	for _, key := range a.record.Keys() {
		bytes += len(key)
	}
	return bytes
}

// Changes yields, for an observer, what an entry changed in any feed, in order. Each
// comes with a position in the entry, from one, that is the same on every member.
func Changes(tx *op.Tx, effects op.Effects) iter.Seq2[uint64, Announcement] {
	return func(yield func(uint64, Announcement) bool) {
		var position uint64
		var changes []Change
		for _, touch := range effects.Touched {
			space, stored := locate(touch.Name())
			if space != nil && space.table != nil && space.table.bundled && isMove(touch) {
				continue
			}
			changes = append(changes[:0], recordChange(tx, space, stored))
			if space != nil && space.indexAnnounced {
				for _, e := range touch.Reindexed() {
					changes = append(changes, entryChange(e))
				}
			}
			for _, c := range changes {
				if position++; c.Feed != nil && !yield(position, Announcement{c, touch.Headed()}) {
					return
				}
			}
		}
	}
}

// recordChange returns the change to a record of a space, or zero if no feed announces it.
func recordChange(tx *op.Tx, space *Space, stored string) Change {
	if space == nil || space.feed == nil {
		return Change{}
	}
	key := strings.Clone(stored)
	if space.table != nil {
		key = space.table.ids.key(key)
	}
	if x := space.feed.while; x != nil && !x.Has(tx, "", key) {
		return Change{}
	}
	return Change{space.feed, key}
}

// entryChange is recordChange for an entry of an index that came or went.
func entryChange(e ttlstore.Entry) Change {
	keyAt := strings.IndexByte(e.Key, 0) + 1
	switch feed := indexFeeds[e.Key[:keyAt]]; {
	case feed == nil:
		return Change{}
	case feed.while != nil:
		return Change{feed, refAt(e.Name).Key}
	default:
		return Change{feed, e.Key[keyAt:] + "/" + refAt(e.Name).Key}
	}
}
