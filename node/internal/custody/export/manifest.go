package export

import (
	"cmp"
	"iter"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
)

// manifest is every feature's cargo, as one state has it.
type manifest struct {
	tx     *op.Tx
	cargo  []*op.Cargo
	places map[string]int // in cargo, by table
	seen   op.Ref         // the last whole that was found, since its parts come together
}

func newManifest(tx *op.Tx) *manifest {
	m := &manifest{tx: tx, cargo: tx.Member().Catalog.Cargo, places: map[string]int{}}
	for place, c := range m.cargo {
		m.places[c.Table] = place
	}
	return m
}

// of returns nil for a table that does not travel.
func (m *manifest) of(table string) *op.Cargo {
	if place, ok := m.places[table]; ok {
		return m.cargo[place]
	}
	return nil
}

// first returns a record, or its first piece.
func (m *manifest) first(ref op.Ref) (op.Item, bool) {
	if c := m.of(ref.Table); c != nil {
		for item := range c.Read(m.tx, ref.Key) {
			return item, true
		}
	}
	return op.Item{}, false
}

// stands reports whether a whole is there. What a deleted one leaves, until it is cleared away, is not data any more.
func (m *manifest) stands(whole op.Ref) bool {
	if whole == (op.Ref{}) || whole == m.seen {
		return true
	}
	item, found := m.first(whole)
	if found = found && m.stands(item.Of); found {
		m.seen = whole
	}
	return found
}

func (m *manifest) everything() iter.Seq[op.Ref] {
	return func(yield func(op.Ref) bool) {
		for _, c := range m.cargo {
			if c.Inner {
				continue
			}
			for key := range c.Keys(m.tx) {
				if !yield(op.Ref{Table: c.Table, Key: key}) {
					return
				}
			}
		}
	}
}

// write writes a record, and then its parts.
func (m *manifest) write(out *lines.Writer, ref, within op.Ref) error {
	for item := range m.of(ref.Table).Read(m.tx, ref.Key) {
		if !m.stands(item.Of) {
			return nil
		}
		err := out.Write(lines.Record{
			Ref: inFile(ref), Of: inFile(cmp.Or(within, item.Of)), ExpiresAt: m.tx.WallOrZero(item.Expires), Labels: item.Labels, Value: item.Value,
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

func partsOf(item op.Item) iter.Seq[op.Ref] {
	if item.Parts == nil {
		return op.JoinRefs()
	}
	return item.Parts
}

func inFile(ref op.Ref) lines.Ref  { return lines.Ref{Table: ref.Table, Key: codec.Text(ref.Key)} }
func inStore(ref lines.Ref) op.Ref { return op.Ref{Table: ref.Table, Key: string(ref.Key)} }
