package keyspace

import (
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Fields is a hash: an element for each field, whose tag is the field's deadline, or zero.
// It hides the fields that have expired and are yet to be swept. Open every hash this way.
type Fields struct{ *Collection }

// LastFieldExpiry is the latest Unix time, in milliseconds, at which a field may expire.
const LastFieldExpiry = 1<<46 - 1

// Fields is Collection for a key that was opened as a Hash.
func (k *Key) Fields() Fields { return k.Collection(Hash).AsFields() }

// AsFields is for a [Codec] of hashes, which is given a Collection.
func (c *Collection) AsFields() Fields {
	if c.deadlines == nil && len(c.Header) > 0 {
		c.deadlines = parseDeadlines(c.tx(), c.Header)
		if c.stored != nil {
			c.deadlines.readTimer(c.tx(), c.key.path)
		}
	}
	return Fields{c}
}

func (f Fields) anyLapsed() bool { return f.deadlines != nil && f.deadlines.reached != op.Never }

func (f Fields) isLapsed(e Element) bool {
	return e.Tag != 0 && op.Instant(e.Tag) <= f.deadlines.reached
}

// Get returns the field of that name.
func (f Fields) Get(name string) (Element, bool) {
	if e, found := f.Collection.Get(name); found && !f.isLapsed(e) {
		return e, true
	}
	return Element{}, false
}

// Has reports whether there is a field of that name.
func (f Fields) Has(name string) bool {
	_, found := f.Get(name)
	return found
}

// Expires returns when a field expires, or would but for a hold, or op.Never.
func (f Fields) Expires(e Element) op.Instant { return notPast(f.tx(), op.Instant(e.Tag)) }

func notPast(tx *op.Tx, t op.Instant) op.Instant {
	if t == op.Never {
		return t
	}
	return max(t, tx.Now()+1)
}

// Len returns the number of fields.
func (f Fields) Len() int {
	if !f.anyLapsed() {
		return f.Collection.Len()
	}
	return f.Collection.Len() - f.deadlines.countLapsed(f.tx())
}

// Ascend yields the span's fields in order.
func (f Fields) Ascend(names table.Span) iter.Seq[Element] {
	all := f.Collection.Ascend(names)
	if !f.anyLapsed() {
		return all
	}
	return func(yield func(Element) bool) {
		all(func(e Element) bool { return f.isLapsed(e) || yield(e) })
	}
}

// ItemRanks returns the ranks of the fields. While a sweep is behind, that visits them all.
func (f Fields) ItemRanks() Ranks {
	if !f.anyLapsed() {
		return f.Collection.ItemRanks()
	}
	live := slices.Collect(f.Ascend(table.All))
	return Ranks{parts: []func(int) Element{func(i int) Element { return live[i] }}}
}

// Spans returns spans that hold every field, and none that has expired.
func (f Fields) Spans() []table.Span {
	spans := []table.Span{table.All}
	if !f.anyLapsed() {
		return spans
	}
	for e := range f.Collection.Ascend(table.All) {
		if !f.isLapsed(e) {
			continue
		}
		last := len(spans) - 1
		if spans[last].To = e.Name; spans[last].From == e.Name {
			spans = spans[:last]
		}
		spans = append(spans, table.Span{From: e.Name + "\x00"})
	}
	return spans
}

// Put adds or replaces a field, and its expiry. Value must not be modified afterwards.
func (f Fields) Put(name string, value []byte, expires op.Instant) {
	f.retime(name, expires)
	f.Collection.Put(name, value, uint64(expires))
}

// PutAll is Put for about count fields that do not expire. It may go through them twice.
func (f Fields) PutAll(count int, parts iter.Seq[Part]) {
	if f.deadlines != nil {
		for p := range parts {
			f.retime(p.Name, op.Never)
		}
	}
	f.Collection.PutAll(count, parts)
}

// SetExpiry changes when a field expires, and leaves its value.
func (f Fields) SetExpiry(e Element, expires op.Instant) {
	f.quietly(func() { f.Put(e.Name, f.Value(e), expires) })
}

// Delete removes the field of that name, if there is one.
func (f Fields) Delete(name string) {
	f.retime(name, op.Never)
	f.Collection.Delete(name)
}

// quietly makes a change that leaves the hash's content as it is, so that a legal hold allows it.
func (f Fields) quietly(change func()) {
	altered, filled := f.altered, f.filled
	change()
	f.altered, f.filled = altered, filled
}

// retime moves a field in the index of deadlines, before it is stored or deleted. It sweeps one that has expired.
func (f Fields) retime(name string, expires op.Instant) {
	if f.deadlines == nil && expires == op.Never {
		return
	}
	if f.deadlines == nil {
		f.deadlines = &deadlines{Index: []byte(newPrefix(f.tx()))}
	}
	old, _ := f.Collection.Get(name)
	if f.isLapsed(old) {
		f.quietly(func() { f.Collection.Delete(name) })
	}
	f.deadlines.move(f.tx(), name, op.Instant(old.Tag), expires)
}

// UpdateHeader brings Header up to date with the deadlines. Save does so itself.
func (f Fields) UpdateHeader() {
	if f.deadlines != nil {
		f.Header = f.deadlines.header(f.tx(), f.Collection.Len())
	}
}

// Save is Collection.Save. To bring forward the end of a hash's last field is to delete its key.
func (f Fields) Save(event Event) error {
	if d := f.deadlines; d != nil {
		end := d.End
		if f.UpdateHeader(); f.Exists() && isSooner(d.End, end) {
			if err := f.key.allow(tiers.DeleteKey); err != nil {
				return err
			}
		}
	}
	return f.Collection.Save(event)
}

// isSooner compares two expiries, either of which may be op.Never.
func isSooner(a, b op.Instant) bool { return a != op.Never && (b == op.Never || a < b) }

// portable turns a hash's contents into what any cluster can read: no header, no expired field, and Unix times as tags.
func (f Fields) portable(all Contents) Contents {
	all.Value = nil
	all.Elements = slices.DeleteFunc(all.Elements, func(p Part) bool { return f.isLapsed(p.element()) })
	for i, p := range all.Elements {
		if p.Tag != 0 {
			all.Elements[i].Tag = uint64(f.tx().Wall(f.Expires(p.element())).UnixMilli())
		}
	}
	return all
}

// fill reverses portable for a new hash.
func (f Fields) fill(event Event, parts []Part) error {
	tx, live := f.tx(), make([]Part, 0, len(parts))
	for _, p := range parts {
		if p.Tag != 0 {
			expires := op.Instant(int64(p.Tag) + tx.Offset())
			if expires <= tx.Now() {
				continue
			}
			f.retime(p.Name, expires)
			p.Tag = uint64(expires)
		}
		live = append(live, p)
	}
	f.Collection.PutAll(len(live), slices.Values(live))
	return f.Save(event)
}
