package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Guard may refuse a caller a record, which it knows by its header. It is
// not asked about the server's own reads, or about records that have no header.
type Guard struct {
	// Check returns nil for a record that the caller may read.
	Check func(tx *op.Tx, h Header) Refusal
	// Idle, if set, reports that Check would refuse this caller nothing, so that a count need visit no record.
	Idle func(tx *op.Tx) bool
	// Basis returns a comparable value that changes with whatever Check reads from the store for this caller,
	// but for the records that audiences point to. It returns nil while no value would do.
	Basis func(tx *op.Tx) any
}

// Refusal puts a guard's verdict into words. A scan passes over many records, and has no use for them.
type Refusal func(tx *op.Tx, h Header) error

var guards []Guard

// AddGuard puts a guard on every table.
func AddGuard(g Guard) { guards = append(guards, g) }

// ReadsAll reports whether no guard would refuse the caller any record.
func ReadsAll(tx *op.Tx) bool {
	return tx.Caller.Door == op.DoorServer || !slices.ContainsFunc(guards, func(g Guard) bool { return g.Idle == nil || !g.Idle(tx) })
}

// AnyTagged reports whether any record of any table has a subject.
func AnyTagged(tx *op.Tx) bool {
	for range labelEntries(tx, Prefix(string(op.SubjectLabel("")))) {
		return true
	}
	return false
}

// Besides an identity's name, an entry of a record's audience may start with one of these.
const rolePrefix, recordPrefix = "role:", "@"

// RoleAudience stands, in Spec.Audience, for the holders of a role.
func RoleAudience(role string) string { return rolePrefix + role }

// Audience stands, in Spec.Audience, for the author and the audience of this record, whoever they are at the time of a read.
// It also lends this record's Resource to one that has none.
func (r Ref) Audience() string { return recordPrefix + r.Table + "/" + r.Key }

// maxAudienceDepth bounds a chain of records that each stand for the next one's audience.
const maxAudienceDepth = 4

// Header is what a guard can know of a record without reading its value.
type Header struct {
	table  *base
	record op.Record
}

// Ref points to the record.
func (h Header) Ref() Ref { return h.table.Ref(h.table.ids.key(h.record.Name)) }

// subjectKey starts the header key of each subject.
var subjectKey = labelKey + string(op.SubjectLabel(""))

// Subjects yields the canonical form of each of the record's subjects, unless its feature judges them itself.
func (h Header) Subjects() iter.Seq[string] {
	return func(yield func(string) bool) {
		keys := h.record.Keys()
		first, _ := slices.BinarySearch(keys, subjectKey)
		for _, key := range keys[first:] {
			rest, ok := strings.CutPrefix(key, subjectKey)
			if canonical, _, _ := strings.Cut(rest, "\x00"); !ok || h.table.selfJudged || !yield(canonical) {
				return
			}
		}
	}
}

// Resource returns what a contract calls the record, or the whole that it belongs to, such as team:ward. It may be empty.
func (h Header) Resource(tx *op.Tx) (resource string) {
	h.walk(tx, maxAudienceDepth, func(_, own string, _ []string) bool {
		resource = own
		return own != ""
	})
	return resource
}

// Involves reports whether the record's author or anyone in its audience is an identity, or a role, that passes.
func (h Header) Involves(tx *op.Tx, identity, role func(name string) bool) bool {
	passes := func(entry string) bool {
		if name, isRole := strings.CutPrefix(entry, rolePrefix); isRole {
			return role(name)
		}
		return entry != "" && !strings.HasPrefix(entry, recordPrefix) && identity(entry)
	}
	return h.walk(tx, maxAudienceDepth, func(author, _ string, audience []string) bool {
		return passes(author) || slices.ContainsFunc(audience, passes)
	})
}

// walk visits the record, and then each that its audience points to, until visit returns true.
func (h Header) walk(tx *op.Tx, depth int, visit func(author, resource string, audience []string) bool) bool {
	if h.record.Header == nil || h.record.Header.Data == "" || depth == 0 {
		return false
	}
	fields := strings.Split(h.record.Header.Data, "\x00")
	author, resource, audience := fields[0], fields[1], fields[2:]
	return visit(author, resource, audience) || slices.ContainsFunc(audience, func(entry string) bool {
		ref, isRecord := strings.CutPrefix(entry, recordPrefix)
		if !isRecord {
			return false
		}
		name, key, _ := strings.Cut(ref, "/")
		t := spaces[name].table
		r, _ := t.record(tx, key)
		return Header{t, r}.walk(tx, depth-1, visit)
	})
}
