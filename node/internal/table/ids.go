package table

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
)

// SortableBytes is the length of what Sortable returns.
const SortableBytes = 16

// Sortable spells a number for use in a key, so that keys sort as their numbers do.
func Sortable(n uint64) string {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], n)
	var digits [SortableBytes]byte
	hex.Encode(digits[:], bytes[:])
	return string(digits[:])
}

// ParseSortable reverses Sortable.
func ParseSortable(text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 16, 64)
	return n, err == nil && len(text) == SortableBytes
}

var counters = NewSpace("counter")

// Counter gives out 1, 2, 3 and so on, across the cluster.
type Counter string

// Last returns the latest number given out, or zero.
func (c Counter) Last(tx *op.Tx) uint64 {
	r, _ := counters.Get(tx, string(c))
	return r.Tag
}

// Next gives out a number.
func (c Counter) Next(tx *op.Tx) uint64 {
	n := c.Last(tx) + 1
	counters.Put(tx, string(c), nil, n, op.Never)
	return n
}

// SkipTo keeps the numbers up to n from being given out.
func (c Counter) SkipTo(tx *op.Tx, n uint64) {
	if n > c.Last(tx) {
		counters.Put(tx, string(c), nil, n, op.Never)
	}
}

// MaxSerial bounds a number that comes from outside, as in an import, so that no counter can be made to run out.
const MaxSerial = 1 << 53

// IDs are serial ids: a prefix and then a counter's number, as in task_12.
type IDs struct {
	Prefix  string
	Counter Counter
}

// Next gives out an id.
func (s IDs) Next(tx *op.Tx) string { return s.Format(s.Counter.Next(tx)) }

// Format returns the id that has the number.
func (s IDs) Format(n uint64) string { return s.Prefix + strconv.FormatUint(n, 10) }

// Parse reverses Format. It reports false for any other text.
func (s IDs) Parse(id string) (uint64, bool) {
	digits, prefixed := strings.CutPrefix(id, s.Prefix)
	n, err := strconv.ParseUint(digits, 10, 64)
	return n, prefixed && err == nil && (digits[0] != '0' || len(digits) == 1)
}

// Reserve keeps an id that was given out elsewhere, as one from an import, from being given out here.
func (s IDs) Reserve(tx *op.Tx, id string) {
	if n, ok := s.Parse(id); ok && n <= MaxSerial {
		s.Counter.SkipTo(tx, n)
	}
}

// CheckCursor refuses a page's cursor that is not one of these ids.
func (s IDs) CheckCursor(after string) error {
	if _, ok := s.Parse(after); !ok && after != "" {
		return op.Invalid("after must be the next of an earlier page, or an id such as %s", s.Format(1))
	}
	return nil
}

// notSerial starts the stored form of a key that is no serial id. It sorts after every number.
const notSerial = "~"

// stored returns the form of a key in the store, where serial ids sort by their numbers.
func (s IDs) stored(key string) string {
	if s.Counter == "" {
		return key
	}
	if n, ok := s.Parse(key); ok {
		return Sortable(n)
	}
	return notSerial + key
}

// key reverses stored.
func (s IDs) key(stored string) string {
	if s.Counter == "" {
		return stored
	}
	if n, ok := ParseSortable(stored); ok {
		return s.Format(n)
	}
	return strings.TrimPrefix(stored, notSerial)
}
