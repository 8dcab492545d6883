package table

import (
	"encoding/json"
	"iter"
	"slices"

	"folkmoot/node/internal/op"
)

// Export says how a table's records travel in an export. Each field is optional.
type Export struct {
	// Never is the reason, if the records stay out of every export.
	Never string
	// First puts the records before those of other tables, whose import depends on them.
	// Last puts them after, since their own import depends on others.
	First, Last bool
	// Inner records travel only with their parent, and bring all its other Inner parts along.
	Inner bool
	// OnlyInFull records stay out of the export of a subject, agent and so on.
	OnlyInFull bool
	// Lapses is set for leases and the like: an export shows them, and an import does not bring them back.
	Lapses bool
	// Notice is what to tell a person who has imported any.
	Notice string
	// Counters, besides that of the table's IDs, give out numbers that these records mention.
	// An import moves them past the export's.
	Counters []Counter
	// Named returns the key of a record that a label selects although it does not carry it.
	Named func(l op.Label) (key string, ok bool)
	// Excerpts are a subject's own pieces of the records that their export withholds. No other export has them.
	Excerpts bool
	// Address turns a stored key into an export's, where they differ.
	Address func(tx *op.Tx, stored string) (key string, ok bool)
	// Parts yields what travels with a record besides its Inner parts, and before them.
	Parts func(tx *op.Tx, key string) iter.Seq[Ref]
}

// Exporter moves the records of one table in and out, so that export and import need know no feature.
// Each declared table has one. The server is the caller of all its functions.
type Exporter struct {
	Table string
	Export

	// Keys yields the keys of a full export, in order.
	Keys func(tx *op.Tx) iter.Seq[string]
	// Read yields a record, in pieces if it is large, or nothing if there is none to export.
	Read func(tx *op.Tx, key string) iter.Seq[Item]
	// Inspect compares what Read gave, on any cluster, with what is here. It also returns the labels that it would have.
	Inspect func(tx *op.Tx, key string, value json.RawMessage) (Match, []op.Label, error)
	// Restore stores what Inspect found Free.
	Restore func(tx *op.Tx, key string, value json.RawMessage, expires op.Instant) error
}

// Item is a record on its way out.
type Item struct {
	Value   json.RawMessage
	Expires op.Instant
	Labels  []op.Label
	Parent  Ref           // what it makes no sense without, or zero
	Parts   iter.Seq[Ref] // the records that must follow it, or nil
}

// Match is how a record of an export compares with what the cluster has.
type Match int

// The matches.
const (
	Free  Match = iota
	Same        // the cluster has it already
	InUse       // something else has its id or name
)

var (
	ownExporters []*Exporter
	forms        = map[string]form{} // of tables, by name
)

// AddExporter declares how records that are no table's, such as Redis keys, travel.
func AddExporter(e *Exporter) { ownExporters = append(ownExporters, e) }

// Exporters returns every exporter, in the order of an export.
func Exporters() []*Exporter {
	var all []*Exporter
	for _, t := range tables {
		replaced := slices.ContainsFunc(ownExporters, func(e *Exporter) bool { return e.Table == t.space.name })
		if f, own := forms[t.space.name]; own {
			all = append(all, t.exporter(f))
		} else if t.declared && t.export.Never == "" && !replaced {
			all = append(all, t.exporter(t.storedForm()))
		}
	}
	all = append(all, ownExporters...)
	slices.SortStableFunc(all, func(a, b *Exporter) int { return a.rank() - b.rank() })
	return all
}

func (e Export) rank() int {
	switch {
	case e.First:
		return -1
	case e.Last:
		return 1
	}
	return 0
}

// NotExported returns the reason that a table's Spec gives for staying out of exports, or "".
func NotExported(name string) string {
	if t := spaces[name].table; t != nil {
		return t.export.Never
	}
	return ""
}

// exporter adds to a form all that the table's declaration says.
func (t *base) exporter(f form) *Exporter {
	f.table = t
	if f.keys == nil {
		f.keys = func(tx *op.Tx) iter.Seq[string] { return t.Keys(tx, All) }
	}
	export := t.export
	if t.ids.Counter != "" {
		export.Counters = append(slices.Clip(export.Counters), t.ids.Counter)
	}
	return f.exporter(t.space.name, export)
}

// storedForm is the form of records that leave as they are stored.
func (t *base) storedForm() form {
	return form{
		newValue: t.newValue, get: t.getUnchecked, key: t.spec.key,
		labels: func(value any) []op.Label { return labelsOf(value, t.spec.facts("", value)) },
		taken:  t.taken,
		put: func(tx *op.Tx, key string, value any, expires op.Instant) error {
			err := t.spec.imported(tx, value)
			if err == nil {
				t.put(tx, key, value, expires)
			}
			return err
		},
	}
}

// taken reports whether some record has a key that this one would have in a unique index.
func (t *base) taken(tx *op.Tx, _ string, value any) bool {
	return slices.ContainsFunc(t.indexes, func(x *index) bool {
		return x.unique && slices.ContainsFunc(x.keys(value), func(key string) bool { return x.Count(tx, Only(key)) > 0 })
	})
}

// innerParts yields the records that travel only with the one given.
func (t *base) innerParts(tx *op.Tx, key string) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		if t.export.Parts != nil {
			for ref := range t.export.Parts(tx, key) {
				if !yield(ref) {
					return
				}
			}
		}
		if !slices.ContainsFunc(t.parts, func(part *base) bool { return part.export.Inner }) {
			return
		}
		for table, r := range t.eachPart(tx, t.ids.stored(key)) {
			if table.export.Inner && table.export.Never == "" && !yield(table.Ref(table.ids.key(r.Name))) {
				return
			}
		}
	}
}
