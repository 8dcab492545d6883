package op

import (
	"iter"
	"slices"
	"strings"
)

// Erased stands where a name or text was.
const Erased = "[erased]"

// ErasedTopic has an event in each entry in which an erasure removed something,
// so that observers can forget the names that they keep.
const ErasedTopic = "erased"

// Selection is a sorted set of labels.
type Selection []Label

// Select makes a Selection.
func Select(labels ...Label) Selection { return slices.Compact(slices.Sorted(slices.Values(labels))) }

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
	_, found := slices.BinarySearch(s, l)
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
		first, _ := slices.BinarySearch(s, keyKind)
		for _, l := range s[first:] {
			if prefix, ok := l.Key(); !ok || !yield(prefix) {
				return
			}
		}
	}
}
