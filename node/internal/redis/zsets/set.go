// Package zsets is Redis's sorted sets.
//
// A member is two elements of a collection, both with its score as their tag:
// one is named by the member, and the other by score and then member. The second
// kind are in the set's own order, so a rank is a count, and no value is ever read.
package zsets

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// What the names of the two kinds of element start with. These are stored.
const (
	byMember = "m"
	byScore  = keyspace.SortedSetItems

	scorePrefixBytes = len(byScore) + 8
)

var inOrder = table.Prefix(byScore)

func init() {
	keyspace.DeclareTwins(keyspace.SortedSet, keyspace.Twins{
		Of: func(item keyspace.Element) string { return byMember + entryOf(item).Member },
		ItemFor: func(twin keyspace.Element) string {
			if member, ok := strings.CutPrefix(twin.Name, byMember); ok {
				return Entry{member, math.Float64frombits(twin.Tag)}.name()
			}
			return ""
		},
	})
}

// Entry is a member with its score.
type Entry struct {
	Member string
	Score  float64
}

// Set is an open sorted set, which is empty if its key is absent.
type Set struct{ elements *keyspace.Collection }

// Read opens a sorted set for reading.
func Read(tx *op.Tx, name []byte) Set {
	return Set{keyspace.Selected(tx).ReadCollection(name, keyspace.SortedSet)}
}

func write(tx *op.Tx, name []byte) Set {
	return Set{keyspace.Selected(tx).WriteCollection(name, keyspace.SortedSet)}
}

// Store puts entries, whose members all differ, in place of whatever a key holds, and answers with their number.
// It reorders the entries.
func Store(tx *op.Tx, name []byte, event keyspace.Event, entries []Entry) (reply.Reply, error) {
	key := keyspace.Selected(tx).Overwrite(name)
	s := Set{key.NewCollection(keyspace.SortedSet)}
	s.putAll(entries)
	return reply.Int(len(entries)), s.elements.Save(event)
}

// putAll adds members, or gives them new scores once their old places are deleted. It reorders the entries.
func (s Set) putAll(entries []Entry) {
	byName := slices.Clone(entries)
	slices.SortFunc(byName, compareMembers)
	sortByScore(entries)
	s.elements.PutAll(len(entries), keyspace.PartsOf(entries, func(e Entry) keyspace.Part {
		return keyspace.Part{Name: e.name(), Tag: scoreBits(e.Score)}
	}))
	s.elements.PutAll(len(entries), keyspace.PartsOf(byName, func(e Entry) keyspace.Part {
		return keyspace.Part{Name: byMember + e.Member, Tag: scoreBits(e.Score)}
	}))
}

func compareMembers(a, b Entry) int { return strings.Compare(a.Member, b.Member) }

func sortByScore(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int {
		if a.Score != b.Score {
			return cmp.Compare(a.Score, b.Score)
		}
		return compareMembers(a, b)
	})
}

// Members yields the members of a sorted set with their scores, lowest first.
func Members(c *keyspace.Collection) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for e := range entriesOf(c.Ascend(inOrder)) {
			if !yield(e.Member, e.Score) {
				return
			}
		}
	}
}

// Exists reports whether the set has any member.
func (s Set) Exists() bool { return s.elements.Exists() }

// Score returns a member's score, if it is in the set.
func (s Set) Score(member string) (float64, bool) {
	e, ok := s.elements.Get(byMember + member)
	return math.Float64frombits(e.Tag), ok
}

// Scored yields the entries with from <= score < to, in order.
func (s Set) Scored(from, to float64) iter.Seq[Entry] {
	return entriesOf(s.elements.Ascend(table.Span{From: scorePrefix(from), To: scorePrefix(to)}))
}

func (s Set) size() int { return s.elements.Len() }

// before counts the entries that are ordered before an element's name.
func (s Set) before(name string) int { return s.elements.Count(table.Span{From: byScore, To: name}) }

// at returns the entry of a rank that the set has.
func (s Set) at(rank int) Entry { return entryOf(s.elements.Item(rank)) }

// slice returns the entries of the ranks, starting at one end.
func (s Set) slice(r ranks, from end) []Entry {
	if r.size() == 0 {
		return nil
	}
	entries := make([]Entry, 0, r.size())
	for e := range s.elements.Items(r.from, r.size()) {
		entries = append(entries, entryOf(e))
	}
	if from == highest {
		slices.Reverse(entries)
	}
	return entries
}

func (s Set) remove(entries ...Entry) {
	for _, e := range entries {
		s.elements.Delete(byMember + e.Member)
		s.elements.Delete(e.name())
	}
}

// name is that of the entry's element in score order.
func (e Entry) name() string { return scorePrefix(e.Score) + e.Member }

func entryOf(e keyspace.Element) Entry {
	return Entry{e.Name[scorePrefixBytes:], math.Float64frombits(e.Tag)}
}

func entriesOf(elements iter.Seq[keyspace.Element]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for e := range elements {
			if !yield(entryOf(e)) {
				return
			}
		}
	}
}

// scorePrefix spells a score so that byte order is numeric order.
func scorePrefix(score float64) string {
	ordered := scoreBits(score) | 1<<63
	if score < 0 {
		ordered = ^scoreBits(score)
	}
	var buffer [scorePrefixBytes]byte
	return string(binary.BigEndian.AppendUint64(append(buffer[:0], byScore...), ordered))
}

// scoreBits makes the two zeros one score.
func scoreBits(score float64) uint64 {
	if score == 0 {
		return 0
	}
	return math.Float64bits(score)
}
