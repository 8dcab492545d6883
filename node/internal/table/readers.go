package table

import (
	"crypto/sha256"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Rule is a feature's own limit on who reads a passage. The zero Rule sets none.
type Rule struct {
	// Key has all that Admits depends on, but for the caller and the state of the store.
	Key string
	// Of that state it may read only what the guards do, since a search keeps its verdict while the Basis is the same.
	// Admits is kept in memory for as long as the passage is, so it should not refer to the record.
	Admits func(tx *op.Tx) bool
}

// OnlyFor returns the rule that admits these identities and no others.
func OnlyFor(names ...string) Rule {
	names = slices.Sorted(slices.Values(names))
	return Rule{"only " + strings.Join(names, " "), func(tx *op.Tx) bool { return slices.Contains(names, tx.Caller.Name) }}
}

// Readers says who may read a passage, without its record. Most passages have the same
// readers as many others, so an index can keep one Readers for each Key, and ask it once.
type Readers struct {
	Key string
	// Audiences are the Ref.Audience of each other record that bears on the verdict.
	Audiences []string

	table  *base
	header *ttlstore.Header // the part of the record's that judge looks at
	admits func(tx *op.Tx) bool
}

// Include reports whether the caller may read the passage.
func (r Readers) Include(tx *op.Tx) bool {
	return r.table.judge(tx, op.Record{Header: r.header}) == nil && r.passRule(tx)
}

func (r Readers) passRule(tx *op.Tx) bool { return r.admits == nil || r.admits(tx) }

// Among returns Readers.Include for a call that asks it of many. It asks no guard that would refuse the caller nothing.
// While no record is tagged that says too little, since an index may already have one that the call cannot see yet.
func Among(tx *op.Tx) func(Readers) bool {
	if AnyTagged(tx) && ReadsAll(tx) && Erasing(tx) == nil {
		return func(r Readers) bool { return r.passRule(tx) }
	}
	return func(r Readers) bool { return r.Include(tx) }
}

// patternKey starts the header key of a pattern's label. It bears on no right, and would give each pattern readers of its own.
var patternKey = labelKey + string(op.PatternLabel(""))

// ErasingDespiteReaders returns the records that an erasure hides by a label that Readers leaves out.
func ErasingDespiteReaders(tx *op.Tx) (refs []Ref) {
	for _, l := range Erasing(tx) {
		if strings.HasPrefix(labelKey+string(l), patternKey) {
			refs = slices.AppendSeq(refs, Labelled(tx, l))
		}
	}
	return refs
}

// Readers returns who may read a table's record as a whole.
func (r Ref) Readers(tx *op.Tx) Readers {
	record, _ := r.record(tx)
	return r.space().table.readersOf(record)
}

func (t *base) readersOf(r op.Record) Readers {
	var header ttlstore.Header
	if r.Header != nil {
		header.Data = r.Header.Data
	}
	for _, key := range r.Keys() {
		if strings.HasPrefix(key, labelKey) && !strings.HasPrefix(key, patternKey) {
			header.Keys = append(header.Keys, key)
		}
	}
	key := digestOf(t.space.name, header.Data, strings.Join(header.Keys, "\n"))
	return Readers{Key: key, Audiences: audiencesIn(&header), table: t, header: &header}
}

func (r Readers) narrowedBy(rule Rule) Readers {
	if rule.Admits != nil {
		r.Key, r.admits = digestOf(r.Key, rule.Key), rule.Admits
	}
	return r
}

// digestOf keeps a key short, since a record may have a thousand subjects.
func digestOf(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n\n")))
	return string(sum[:16])
}
