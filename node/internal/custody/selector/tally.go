package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"folkmoot/node/internal/table"
)

// Counts are numbers of records, by kind.
type Counts map[string]int

// Total adds the kinds up.
func (c Counts) Total() (total int) {
	for _, n := range c {
		total += n
	}
	return total
}

func (c Counts) String() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%s: %d", kind, c[kind]))
	}
	return strings.Join(parts, ", ")
}

// Set has records by their hashes, which are the same on every member, so that it can be stored.
type Set map[uint64]bool

func hashOf(ref table.Ref) uint64 { return xxhash.Sum64String(ref.Table + "\x00" + ref.Key) }

// Add adds the record, and reports whether it is new.
func (s Set) Add(ref table.Ref) bool {
	before := len(s)
	s[hashOf(ref)] = true
	return len(s) > before
}

// Has reports whether the record has been added.
func (s Set) Has(ref table.Ref) bool { return s[hashOf(ref)] }

// Tally counts records, each once however many labels lead to it.
type Tally struct {
	Set
	Counts Counts
	sum    uint64 // of the hashes of those that are counted
}

// NewTally returns an empty Tally.
func NewTally() *Tally { return &Tally{Set: Set{}, Counts: Counts{}} }

// Add counts the record, and reports whether it is new.
func (t *Tally) Add(ref table.Ref) bool {
	if !t.Set.Add(ref) {
		return false
	}
	if kind := ref.Kind(); kind != "" {
		t.Counts[kind]++
		t.sum += hashOf(ref)
	}
	return true
}
