package table

import (
	"bytes"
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
}

var (
	feedKinds  []string
	indexFeeds = map[string]*Feed{} // by the index's prefix
)

// Announced is a Table, a Space or an Index.
type Announced interface{ announceIn(*Feed) }

func (s *Space) announceIn(f *Feed)   { s.feed = f }
func (t *Untyped) announceIn(f *Feed) { t.space.feed = f }
func (x *index) announceIn(f *Feed)   { indexFeeds[x.prefix] = f }

// Announce declares a feed. A key that one entry changes in several of its sources is announced once.
// An index announces each entry that comes or goes, as its key, a slash and its record's key.
// So it can tell who knew of a record that is gone.
func Announce(kind string, name func(tx *op.Tx, key string) (string, bool), sources ...Announced) {
	feed := &Feed{kind, name}
	for _, source := range sources {
		source.announceIn(feed)
	}
	feedKinds = append(feedKinds, kind)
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

// Changes yields, for an observer, what an entry changed in any feed. Each
// comes with a position in the entry, from one, that is the same on every member.
func Changes(tx *op.Tx, effects op.Effects) iter.Seq2[uint64, Change] {
	return func(yield func(uint64, Change) bool) {
		position := uint64(0)
		for name := range ttlstore.Changed(effects.Changes) {
			position++
			spaceName, _, _ := bytes.Cut(name, []byte{0})
			if space := spaces[string(spaceName)]; space != nil && space.feed != nil {
				if !yield(position, Change{space.feed, refAt(string(name)).Key}) {
					return
				}
			}
		}
		for _, e := range tx.View().Reindexed() {
			position++
			keyAt := strings.IndexByte(e.Key, 0) + 1
			if feed := indexFeeds[e.Key[:keyAt]]; feed != nil && !yield(position, Change{feed, e.Key[keyAt:] + "/" + refAt(e.Name).Key}) {
				return
			}
		}
	}
}
