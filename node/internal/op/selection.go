package op

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// Erased stands where a name or text was.
const Erased = "[erased]"

// Hidden stands for a name or text that the reader may not know.
const Hidden = "[hidden]"

// ErasedTopic has an event in each entry in which an erasure removed something,
// so that observers can forget the names that they keep.
const ErasedTopic = "erased"

// Selection is a set of labels, sorted by Label.Compare.
type Selection []Label

// Select makes a Selection.
func Select(labels ...Label) Selection { return selectInPlace(append([]Label(nil), labels...)) }

func selectInPlace(labels []Label) Selection {
	slices.SortStableFunc(labels, Label.Compare)
	return slices.CompactFunc(labels, func(a, b Label) bool { return a.Compare(b) == 0 })
}

// UnmarshalJSON sorts the labels again, since format 1 and its exports sorted subjects by their spelling.
func (s *Selection) UnmarshalJSON(data []byte) error {
	var labels []Label
	err := json.Unmarshal(data, &labels)
	*s = Select(labels...)
	return err
}

// Covers reports whether any of the labels is selected.
func (s Selection) Covers(labels ...Label) bool {
	return slices.ContainsFunc(labels, func(l Label) bool {
		if name, ok := l.Key(); ok {
			return s.CoversKey(name)
		}
		return s.has(l) || len(s) > 0 && s.has(l.Root())
	})
}

func (s Selection) has(l Label) bool {
	_, found := slices.BinarySearchFunc(s, l, Label.Compare)
	return found
}

// CoversKey reports whether a key is under a selected prefix.
func (s Selection) CoversKey(name string) bool {
	for prefix := range s.Prefixes() {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// Prefixes yields the selected prefixes of keys.
func (s Selection) Prefixes() iter.Seq[string] {
	return func(yield func(string) bool) {
		first, _ := slices.BinarySearchFunc(s, keyKind, Label.Compare)
		for _, l := range s[first:] {
			if prefix, ok := l.Key(); !ok || !yield(prefix) {
				return
			}
		}
	}
}
