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
	// wholeEvery bounds how many deltas an old version is put together from.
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
	if version == h.Version {
		current, _ := texts.GetUnchecked(tx, path)
		return current.Text
	}
	return replayed(tx, path, version)
}

// replayed puts a version together from its deltas.
func replayed(tx *op.Tx, path string, version int) (text string) {
	for v := version - (version-1)%wholeEvery; v <= version; v++ {
		d, _ := deltas.GetUnchecked(tx, versionKey(path, v))
		text = d.applied(text)
	}
	return text
}

// withWrite returns a head's spots as they are after one more version.
func withWrite(earlier []lastWrite, e entry) []lastWrite {
	spots, written := []lastWrite{}, map[string]bool{}
	for _, s := range e.Wrote {
		spots, written[s.id()] = append(spots, lastWrite{s, e.Version.Version}), true
	}
	spots = append(spots, slices.DeleteFunc(earlier, func(w lastWrite) bool { return written[w.id()] })...)
	return spots[:min(len(spots), maxSpots)]
}

// save stores the version after h.
func save(tx *op.Tx, h head, e entry, before, after string) {
	if h.Version%wholeEvery == 0 {
		before = ""
	}
	d := between(before, after)
	d.About = e.About
	h.Version, h.Spots, h.About = e.Version.Version, withWrite(h.Spots, e), e.About

	heads.Put(tx, e.Path, h)
	texts.Put(tx, e.Path, delta{Text: after, About: e.About})
	entries.Put(tx, versionKey(e.Path, h.Version), e)
	deltas.Put(tx, versionKey(e.Path, h.Version), d)
}
