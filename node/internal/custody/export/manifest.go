package export

import (
	"cmp"
	"iter"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// manifest is every table's exporter, as one state has it.
type manifest struct {
	tx        *op.Tx
	exporters []*table.Exporter
	places    map[string]int // in exporters, by table
	witness   *witness       // of an export that is being written
	seen      table.Ref      // the last whole that was found, since its parts come together
}

func newManifest(tx *op.Tx) *manifest {
	m := &manifest{tx: tx, exporters: table.Exporters(), places: map[string]int{}}
	for place, c := range m.exporters {
		m.places[c.Table] = place
	}
	return m
}

// of returns nil for a table that does not travel.
func (m *manifest) of(table string) *table.Exporter {
	if place, ok := m.places[table]; ok {
		return m.exporters[place]
	}
	return nil
}

// first returns a record, or its first piece.
func (m *manifest) first(ref table.Ref) (table.Item, bool) {
	if c := m.of(ref.Table); c != nil {
		for item := range c.Read(m.tx, ref.Key) {
			return item, true
		}
	}
	return table.Item{}, false
}

// stands reports whether a whole is there. What a deleted one leaves, until it is cleared away, is not data any more.
func (m *manifest) stands(whole table.Ref) bool {
	if whole == (table.Ref{}) || whole == m.seen {
		return true
	}
	item, found := m.first(whole)
	if found = found && m.stands(item.Parent); found {
		m.seen = whole
	}
	return found
}

func (m *manifest) everything() iter.Seq[table.Ref] {
	return func(yield func(table.Ref) bool) {
		for _, c := range m.exporters {
			if c.Inner {
				continue
			}
			for key := range c.Keys(m.tx) {
				if !yield(table.Ref{Table: c.Table, Key: key}) {
					return
				}
			}
		}
	}
}

// write writes a record, and then its parts.
func (m *manifest) write(out *lines.Writer, ref, within table.Ref) error {
	for item := range m.of(ref.Table).Read(m.tx, ref.Key) {
		if !m.stands(item.Parent) {
			return nil
		}
		m.witness.see(item.Labels)
		err := out.Write(lines.Record{
			Ref: inFile(ref), Of: inFile(cmp.Or(within, item.Parent)), ExpiresAt: m.tx.WallOrZero(item.Expires), Labels: item.Labels, Value: item.Value,
		})
		if err != nil {
			return err
		}
		for part := range partsOf(item) {
			if err := m.write(out, part, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

func partsOf(item table.Item) iter.Seq[table.Ref] {
	if item.Parts == nil {
		return func(func(table.Ref) bool) {}
	}
	return item.Parts
}

func inFile(ref table.Ref) lines.Ref  { return lines.Ref{Table: ref.Table, Key: codec.Text(ref.Key)} }
func inStore(ref lines.Ref) table.Ref { return table.Ref{Table: ref.Table, Key: string(ref.Key)} }
