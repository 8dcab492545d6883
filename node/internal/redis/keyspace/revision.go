package keyspace

import (
	"iter"

	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Revision is a key that an entry of the log has changed.
type Revision struct {
	Name          string // it must not be kept
	Before, After Authorship
}

// Revisions yields the keys that an entry changed, some more than once. It leaves out those of a flushed database.
func Revisions(tx *op.Tx, effects op.Effects) iter.Seq[Revision] {
	return func(yield func(Revision) bool) {
		var live string // the id of the last key's database
		for path, touch := range keys.Touches(effects) {
			if id := idIn(path); id != live {
				if _, ok := holding(tx, path); !ok {
					continue
				}
				live = id
			}
			if !yield(Revision{path[len(live):], authorshipOf(touch.Was), authorshipOf(touch.Now)}) {
				return
			}
		}
	}
}

// AllRevised reports whether an entry may have changed what anyone reads under any name:
// by a flush or a swap, by a key rule, or by an erasure, which hides keys before it removes them.
func AllRevised(tx *op.Tx, effects op.Effects) bool {
	for range databaseIDs.Changed(effects) {
		return true
	}
	return keyrule.Changed(effects) || len(table.Restricted(tx).Erasing) > 0 && table.RestrictionChanged(effects)
}

// Authorship is what a key's record adds to its name in deciding who may read it.
type Authorship struct{ tag tag }

func authorshipOf(r *op.Record) Authorship {
	if r == nil {
		return Authorship{}
	}
	return Authorship{tag(r.Tag)}
}

// Reader judges names for an identity that is not the caller.
type Reader struct{ db DB }

// ReaderOf returns the Reader for an identity with these rights.
func ReaderOf(tx *op.Tx, caller op.Caller) Reader {
	theirs := *tx
	theirs.Caller = caller
	return Reader{Numbered(&theirs, 0)}
}

// MayRead reports whether the identity may read a key of that name and authorship.
func (r Reader) MayRead(name string, a Authorship) bool { return r.db.shows(name, a.tag) }

// MayOpen is MayRead, but also true of an absent key that the identity could create, and so may see to be absent.
func (r Reader) MayOpen(name string, a Authorship) bool { return r.db.mayOpen(name, a.tag) }

// MayHearUnasked reports whether the name of a key that it may read can be sent to the identity outside any call.
// An agent that Folkmoot runs hears of no key about a person, since only a call can tag its conversation.
func (r Reader) MayHearUnasked(name string) bool {
	return !identity.IsWatched(r.db.tx.Caller) || len(r.db.rules.About(name).Subjects) == 0
}
