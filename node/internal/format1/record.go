package format1

import (
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// record is a record as the store has it. It may have expired, since its removal can still have effects to come.
type record struct {
	*step
	op.Record
	space, key string
}

// find returns the record under a key.
func (s *step) find(space, key string) (record, bool) {
	r, found := s.tx.View().Get(space + "\x00" + key)
	if !found {
		r, found = s.tx.View().Lapsed(space + "\x00" + key)
	}
	return record{s, r, space, key}, found
}

func (s *step) has(space, key string) bool {
	_, found := s.find(space, key)
	return found
}

// first returns the space's first record whose key is at least from.
func (s *step) first(space, from string) (record, bool) {
	r, found := s.tx.View().First(space + "\x00" + from)
	key, own := strings.CutPrefix(r.Name, space+"\x00")
	return record{s, r, space, key}, found && own
}

// under yields the space's records whose keys start with prefix.
func (s *step) under(space, prefix string) iter.Seq[record] {
	return func(yield func(record) bool) {
		r, found := s.first(space, prefix)
		for found && strings.HasPrefix(r.key, prefix) && yield(r) {
			r, found = s.first(space, r.key+"\x00")
		}
	}
}

// firesAt returns when an old timer fires, which is at once if it has no record under the key.
func (s *step) firesAt(timer, key string) op.Instant {
	if r, found := s.find(timer, key); found {
		return op.Instant(r.Expires)
	}
	return s.tx.Now()
}

func (r record) isOld() bool { return r.Version < r.began }

// check ends the migration if err is not nil. It does not name the key, which may name a person.
func (r record) check(err error) {
	if err != nil {
		r.tx.Check(fmt.Errorf("a record of %s cannot be converted: %w", r.space, err))
	}
}

// read decodes an old table's record, given a pointer for its value, and returns its labels.
func (r record) read(value any) []op.Label {
	stored := struct {
		Labels []op.Label `json:"labels"`
		Value  any        `json:"value"`
	}{Value: value}
	r.check(json.Unmarshal(r.tx.Value(r.Record), &stored))
	return stored.Labels
}

// serialID returns the id whose number an old key spelled in some base.
func (r record) serialID(prefix, digits string, base int) string {
	return prefix + strconv.FormatUint(r.number(digits, base), 10)
}

func (r record) number(digits string, base int) uint64 {
	n, err := strconv.ParseUint(digits, base, 64)
	r.check(err)
	return n
}

// expiry returns when the record expires, or would but for a legal hold.
func (r record) expiry() op.Instant {
	if r.Expires == 0 {
		suspended, _ := r.find(suspendedExpiries, r.Name)
		return op.Instant(suspended.Tag)
	}
	return op.Instant(r.Expires)
}

// fields are values for the fields of a new record that its old JSON does not give, by their CBOR names.
type fields map[string]any

// adopt stores the record in the table of the same name, with the same expiry.
func (r record) adopt(key string, more fields) {
	r.adoptAs(table.Ref{Table: r.space, Key: key}, r.expiry(), more)
}

func (r record) adoptAs(ref table.Ref, expires op.Instant, more fields) {
	table.Adopt(r.tx, ref, expires, func(value any) error {
		if r.read(value); more != nil {
			r.check(overlay(value, more))
		}
		return nil
	})
}

// store makes a new record that owes nothing to the old one's JSON.
func (r record) store(ref table.Ref, expires op.Instant, content any) {
	table.Adopt(r.tx, ref, expires, func(value any) error { return overlay(value, content) })
}

// overlay decodes content into a record, given a pointer to it. The fields that content lacks stay as they are.
func overlay(value, content any) error {
	encoded, err := cbor.Marshal(content)
	if err != nil {
		return err
	}
	return table.Decode(encoded, value)
}
