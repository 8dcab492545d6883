package ttlstore

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"
)

// Header is what a record can carry besides its value. It is kept in memory, and never changes once it is stored.
//
// Each replica derives an ordered [Entry] from each of Keys when it applies the record. So a secondary
// index adds no change to the log and no record to the file, and cannot disagree with its records.
type Header struct {
	// Keys must be sorted, with none repeated.
	Keys []string
	// Due, unless it is zero, is when the record needs its caller's attention.
	// [View.Expiring] and [View.Overdue] treat it like an expiry, but the record stays.
	Due int64
	// Data is the caller's own.
	Data string
}

// Entry is a record's place in the secondary index, which is ordered by Key and then by Name.
type Entry struct{ Key, Name string }

func (e *Entry) before(other *Entry) bool {
	order := strings.Compare(e.Key, other.Key)
	return order < 0 || order == 0 && e.Name < other.Name
}

func entries(st *state) *btree.BTreeG[*Entry] { return st.entries.(*btree.BTreeG[*Entry]) }

// Keys returns the keys of the record's header. They must not be modified.
func (r *Record) Keys() []string {
	if r == nil || r.Header == nil {
		return nil
	}
	return r.Header.Keys
}

// Due returns the due time of the record's header, or zero.
func (r *Record) Due() int64 {
	if r.Header == nil {
		return 0
	}
	return r.Header.Due
}

// Deadline returns the earlier of the record's expiry and its due time, or zero if it has neither.
func (r *Record) Deadline() int64 {
	if due := r.Due(); due != 0 && (r.Expires == 0 || due < r.Expires) {
		return due
	}
	return r.Expires
}

func (h *Header) appendTo(dst []byte) []byte {
	dst = appendNumbers(appendSized(dst, h.Data), uint64(h.Due), uint64(len(h.Keys)))
	for _, key := range h.Keys {
		dst = appendSized(dst, key)
	}
	return dst
}

// header reads all that is left. Its strings share one allocation.
func (d *decoder) header() *Header {
	all := string(d.rest)
	sized := func() string {
		size := len(d.sized())
		end := len(all) - len(d.rest)
		return all[end-size : end]
	}
	h := &Header{Data: sized(), Due: int64(d.number())}
	if count := min(d.number(), uint64(len(d.rest))); count > 0 {
		h.Keys = make([]string, count)
	}
	for i := range h.Keys {
		h.Keys[i] = sized()
	}
	return h
}

// digest is the header's share of its record's checksum.
func (h *Header) digest() uint64 {
	if h == nil {
		return 0
	}
	return xxhash.Sum64(h.appendTo(make([]byte, 0, 512)))
}

// footprint is the header's share of [View.Bytes].
func (h *Header) footprint() (bytes int) {
	if h == nil {
		return 0
	}
	for _, key := range h.Keys {
		bytes += len(key) + 1
	}
	return bytes + len(h.Data)
}

// diffEntries visits the entries that only one of two versions of a record has. Either version may be nil.
func diffEntries(was, now *Record, visit func(e Entry, added bool)) {
	before, after := was.Keys(), now.Keys()
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0] < after[0]:
			visit(Entry{before[0], was.Name}, false)
			before = before[1:]
		case len(before) == 0 || after[0] < before[0]:
			visit(Entry{after[0], now.Name}, true)
			after = after[1:]
		default:
			before, after = before[1:], after[1:]
		}
	}
}

func (st *state) reindex(was, now *Record) {
	diffEntries(was, now, func(e Entry, added bool) {
		if added {
			entries(st).Set(&e)
		} else {
			entries(st).Delete(&e)
		}
	})
}

// Entries yields the keys from the entry `from` up to the key `to`, in order, each with its
// record if that is live. Changes made during the loop do not affect it.
func (v *View) Entries(from Entry, to string) iter.Seq2[string, Record] {
	return func(yield func(string, Record) bool) { v.entriesForward(from, to, yield) }
}

//go:noinline
func (v *View) entriesForward(from Entry, to string, yield func(string, Record) bool) {
	defer v.endLoop(v.beginLoop())
	steps := len(v.steps)
	entries(v.state).Ascend(&from, func(e *Entry) bool { return e.Key < to && v.yieldEntry(e, steps, yield) })
}

// EntriesBackward yields the entries with from <= key < to, in reverse.
func (v *View) EntriesBackward(from, to string) iter.Seq2[string, Record] {
	return func(yield func(string, Record) bool) { v.entriesBackward(from, to, yield) }
}

//go:noinline
func (v *View) entriesBackward(from, to string, yield func(string, Record) bool) {
	defer v.endLoop(v.beginLoop())
	steps := len(v.steps)
	entries(v.state).Descend(&Entry{Key: to}, func(e *Entry) bool {
		return e.Key >= from && (e.Key == to || v.yieldEntry(e, steps, yield))
	})
}

// yieldEntry takes the record as it was when the loop began, after so many steps.
func (v *View) yieldEntry(e *Entry, steps int, yield func(string, Record) bool) bool {
	_, r := v.findAfter(e.Name, steps)
	return r == nil || !v.live(r) || yield(e.Key, *r)
}

// CountEntries returns how many entries of live records have from <= key < to, without visiting them.
func (v *View) CountEntries(from, to string) int {
	n := max(v.entryRank(to)-v.entryRank(from), 0)
	v.eachDue(!v.state.tallies.anyHeaded(), func(r *Record) {
		first, _ := slices.BinarySearch(r.Keys(), from)
		if end, _ := slices.BinarySearch(r.Keys(), to); first < end && !v.live(r) {
			n -= end - first
		}
	})
	return n
}

func (v *View) entryRank(key string) int {
	return sort.Search(entries(v.state).Len(), func(i int) bool {
		e, _ := entries(v.state).GetAt(i)
		return e.Key >= key
	})
}
