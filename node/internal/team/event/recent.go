package event

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A member remembers this many changes, and this much of their keys.
const (
	maxRemembered      = 65_536
	maxRememberedBytes = 16 << 20
)

// cursor is a place in the log, and so the same on every member: an entry, and a change within it.
type cursor struct{ seq, position uint64 }

const wholeEntry = math.MaxUint64

func endOf(seq uint64) cursor { return cursor{seq, wholeEntry} }

func (c cursor) compare(other cursor) int {
	return cmp.Or(cmp.Compare(c.seq, other.seq), cmp.Compare(c.position, other.position))
}

func (c cursor) before(other cursor) bool { return c.compare(other) < 0 }

func (c cursor) String() string {
	if c.position == wholeEntry {
		return strconv.FormatUint(c.seq, 10)
	}
	return strconv.FormatUint(c.seq, 10) + "-" + strconv.FormatUint(c.position, 10)
}

func parseCursor(text string) (c cursor, err error) {
	seq, position, within := strings.Cut(text, "-")
	c.position = wholeEntry
	if c.seq, err = strconv.ParseUint(seq, 10, 63); err == nil && within {
		c.position, err = strconv.ParseUint(position, 10, 63)
	}
	if err != nil {
		return c, op.Invalid("after must be the next of an earlier result, or an event's id; leave it out to start from now")
	}
	return c, nil
}

type change struct {
	table.Announcement
	at cursor
}

var recents op.PerMember[recent]

// recent is the latest changes that this member has applied.
type recent struct {
	mu sync.Mutex
	// changes is only appended to and cut at the front, so readers use parts of it without the lock.
	changes  []change
	keyBytes int
	// It has seen the entries after since, up to through.
	since, through uint64
	// forgotten is the last change of each kind that was dropped, so that a busy kind resets no reader of another.
	forgotten map[string]cursor
}

// Rebuild implements op.Observer. A snapshot does not say what changed.
func (r *recent) Rebuild(tx *op.Tx) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes, r.keyBytes, r.since, r.through, r.forgotten = nil, 0, tx.Seq(), tx.Seq(), map[string]cursor{}
}

// Applied implements op.Observer.
func (r *recent) Applied(tx *op.Tx, effects op.Effects) {
	if slices.ContainsFunc(effects.Events, func(e op.Event) bool { return e.Topic == op.ErasedTopic }) {
		r.Rebuild(tx)                 // a name may be what was erased, so readers start afresh
		effects.Wake(topic("policy")) // which they all wait for
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.through = tx.Seq()
	seen, kinds := map[table.Change]bool{}, map[string]bool{}
	for position, c := range table.Changes(tx, effects) {
		if !seen[c.Change] {
			seen[c.Change], kinds[c.Feed.Kind] = true, true
			r.remember(change{c, cursor{r.through, position}})
		}
	}
	for kind := range kinds {
		effects.Wake(topic(kind))
	}
}

func topic(kind string) string { return "event/" + kind }

func (r *recent) remember(c change) {
	r.changes, r.keyBytes = append(r.changes, c), r.keyBytes+c.Bytes()
	for len(r.changes) > maxRemembered || r.keyBytes > maxRememberedBytes {
		oldest := r.changes[0]
		r.changes, r.keyBytes, r.forgotten[oldest.Feed.Kind] = r.changes[1:], r.keyBytes-oldest.Bytes(), oldest.at
	}
}

// between returns the changes after a cursor and up to the entry seq, and the cursor that follows them.
// complete is false if they may lack one of the given kinds.
func (r *recent) between(after cursor, seq uint64, kinds []string) (changes []change, next cursor, complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lost := func(kind string) bool { return after.before(r.forgotten[kind]) }
	if after.seq > seq || after.before(endOf(r.since)) || slices.ContainsFunc(kinds, lost) {
		return nil, endOf(seq), false
	}
	// The store has an entry a moment before its observers do.
	if next = endOf(min(seq, r.through)); next.before(after) {
		return nil, after, true
	}
	return r.changes[r.upTo(after):r.upTo(next)], next, true
}

// upTo counts the changes that are not after the cursor.
func (r *recent) upTo(at cursor) int {
	i, found := slices.BinarySearchFunc(r.changes, at, func(c change, at cursor) int { return c.at.compare(at) })
	if found {
		i++
	}
	return i
}
