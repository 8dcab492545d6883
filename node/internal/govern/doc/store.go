package doc

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

const (
	maxVersions = 1_000_000
	// wholeEvery bounds how many deltas an old version is put together from, besides those of appends to a tail.
	wholeEvery = 100
	// maxSpots is twice the headings of a document, so that only long-removed ones are forgotten.
	maxSpots = 10_000
)

// spot is a block of a document, by its headings.
type spot struct {
	Headings []string `json:"headings,omitempty"`
	Titled   bool     `json:"titled,omitempty"`
	// Marks say whom its text is about. Only a trace's spots have them.
	Marks []int `json:"-" cbor:"marks,omitempty"`
}

func (s spot) id() string {
	return fmt.Sprint(s.Titled, strings.Join(s.Headings, "\n"), len(s.Headings))
}

func (s spot) markedID() string { return fmt.Sprint(s.id(), s.Marks) }

// head lets a reader find the last version that it may know of, without the text.
type head struct {
	Version int               `json:"version"`
	Spots   []lastWrite       `json:"spots"`          // latest first
	Runs    map[string]string `json:"runs,omitempty"` // the last in which each role wrote, or each role/identity its own section
	op.About
}

type lastWrite struct {
	spot
	Version int `json:"version"`
}

type entry struct {
	Version
	Wrote []spot `json:"wrote"`
	// Own are the subjects that this write named. The Version has those of all before it too.
	Own op.About `json:"own,omitzero"`
	// Coincides is set if it repeats a tagged line that its writer could not read, so that it is no copy.
	Coincides bool `json:"coincides,omitempty"`
	// Leftover are the headings of an erased subject's that stay for the sake of this write's lines.
	Leftover []string `json:"leftover,omitempty"`
}

// delta is Text between the first Keep and the last Tail bytes of the version before.
// Subjects pass on to later versions, as their text may.
type delta struct {
	Keep int    `json:"keep,omitempty"`
	Tail int    `json:"tail,omitempty"`
	Text string `json:"text"`
	op.About
}

func (d delta) applied(before string) string {
	return before[:d.Keep] + d.Text + before[len(before)-d.Tail:]
}

func (d delta) fits(before string) bool {
	return min(d.Keep, d.Tail) >= 0 && d.Keep <= len(before) && d.Tail <= len(before)-d.Keep
}

func between(before, after string) delta {
	keep, tail, most := 0, 0, min(len(before), len(after))
	for keep < most && before[keep] == after[keep] {
		keep++
	}
	for keep > 0 && keep < len(after) && !utf8.RuneStart(after[keep]) { // an export's JSON holds only whole characters
		keep--
	}
	for tail < most-keep && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(after[len(after)-tail]) {
		tail--
	}
	return delta{Keep: keep, Tail: tail, Text: after[keep : len(after)-tail]}
}

// textAt returns the whole text of a version that exists, whoever may read it. Version zero is empty.
func textAt(tx *op.Tx, path string, h head, version int) string {
	stored := func() string {
		base, _ := texts.GetUnchecked(tx, path)
		return base.Text
	}
	t, _ := tailOf(tx, path)
	base := t.base(h)
	if version == base {
		return stored()
	}
	return replayed(tx, path, version, base, func() []byte { return []byte(stored()) })
}

// replayed puts a version together from its deltas. base and atBase are as in replay.
func replayed(tx *op.Tx, path string, version, base int, atBase func() []byte) string {
	return string(replay(version, base, atBase, func(version int) (keep, tail int, text []byte) {
		d, _ := deltas.GetUnchecked(tx, versionKey(path, version))
		return d.Keep, d.Tail, []byte(d.Text)
	}))
}

// replay works out the text or the marks of a version. It goes back to one that is stored whole,
// or to the base, which may be zero, and then applies each later change to one slice in place.
func replay[E any](version, base int, atBase func() []E, changeIn func(version int) (keep, tail int, put []E)) (all []E) {
	type change struct {
		keep, tail int
		put        []E
	}
	var changes []change
	for ; version > 0; version-- {
		if version == base {
			all = atBase()
			break
		}
		keep, tail, put := changeIn(version)
		if changes = append(changes, change{keep, tail, put}); keep == 0 && tail == 0 {
			break
		}
	}
	for _, c := range slices.Backward(changes) {
		all = slices.Replace(all, c.keep, len(all)-c.tail, c.put...)
	}
	return all
}

// withWrite returns a head's spots as they are after one more version.
func withWrite(earlier []lastWrite, e entry) []lastWrite {
	var latest []lastWrite
	for _, s := range e.Wrote {
		latest = append(latest, lastWrite{s, e.Version.Version})
	}
	return mergeSpots(latest, earlier, 0)
}

// save stores the draft as the next version, and returns what its writer may know of that.
func (d draft) save(tx *op.Tx) Version {
	e, h := d.entry, d.head
	h.Version, h.Spots, h.About = e.Version.Version, withWrite(h.Spots, e), e.About
	var change delta
	if d.onTail != nil {
		change = d.saveOnTail(tx, h)
	} else {
		change = d.saveWhole(tx, h)
	}
	change.About = e.About

	key := versionKey(d.Path, h.Version)
	if len(e.Subjects) > 0 {
		versionTraces.Put(tx, key, d.traced)
	}
	entries.Put(tx, key, e)
	deltas.Put(tx, key, change)
	v, _ := d.describe(e)
	return v
}

// saveWhole stores a document's text, trace and head, which is given, and returns the version's delta.
func (d *draft) saveWhole(tx *op.Tx, h head) delta {
	// A version that was to be stored whole may have been an append to the tail. This one then takes its place.
	before := d.before
	t, _ := tailOf(tx, d.Path)
	if h.Version-d.head.Version%wholeEvery > t.base(d.head) {
		before, d.traced.Keep, d.traced.Tail, d.traced.Lines = "", 0, 0, d.trace().Lines
	}
	dropTail(tx, d.Path)
	texts.Put(tx, d.Path, delta{Text: d.next.Text, About: h.About})
	if !d.appending || !d.beginTail(tx, h, t.BySection) {
		storeTogether(tx, d.Path, h, *d.trace())
	}
	return between(before, d.next.Text)
}
