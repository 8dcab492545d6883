package keyspace

import (
	"bytes"
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A collection's key holds a [root]. Each element is a record under the root's
// id, so changing one costs the same however many there are, and the key can
// be renamed or deleted without touching them.
var (
	elements      = table.NewSpace("element")
	collectionIDs = table.Counter("collection")
)

// Element is one record of a collection. Its name and tag are in memory; its value may be on disk.
type Element = op.Record

// Collection is the elements of a list, set, sorted set, hash or stream, in
// order of name. What the names, tags and values mean is up to the type.
type Collection struct {
	// Header is the type's own few bytes. Assign a new slice to change it.
	Header []byte

	key     *Key
	holds   Type
	prefix  string // empty until the first element
	storage storage
	length  int // see Len; it may be uncounted
	gaps    gaps
	expires op.Instant
	stored  []byte // the key's value, while that is this collection
	altered bool   // an element has been removed or changed
	filled  bool   // an element has been stored

	deadlines *deadlines // see Fields
}

// Collection returns what the key holds, which is empty if the key is absent.
// The key must have been opened as that type. After changes, call Save.
func (k *Key) Collection(holds Type) *Collection {
	c := k.NewCollection(holds)
	if k.Exists() {
		c.stored, c.expires = k.Value(), k.Expires()
		c.open(parseRoot(c.stored))
	}
	return c
}

// NewCollection returns an empty collection that Save puts in place of whatever
// the key holds, with no expiry. Until then the old value can still be read.
func (k *Key) NewCollection(holds Type) *Collection { return &Collection{key: k, holds: holds} }

func (c *Collection) open(r root) {
	c.prefix, c.storage, c.length, c.Header, c.gaps = r.prefix, openStorage(c.tx(), r.prefix, r.unsettled), r.length, r.header, nil
	if r.unsettled {
		c.gaps, _ = loadGaps(c.tx(), r.prefix)
	}
}

func (c *Collection) root() root {
	return root{prefix: c.prefix, length: c.Len(), unsettled: len(c.gaps) > 0 || c.storage.packed, header: c.Header}
}

// IsCollection reports whether a key of the type has items, and not one value.
func (t Type) IsCollection() bool { return List <= t && t <= Stream }

func (c *Collection) tx() *op.Tx { return c.key.db.tx }

// Exists reports whether the collection's key does.
func (c *Collection) Exists() bool { return c.key.Exists() }

// Under returns the span of the names, each with prefix before it.
func Under(prefix string, names table.Span) table.Span {
	if names.To == "" {
		return table.Span{From: prefix + names.From, To: table.Prefix(prefix).To}
	}
	return table.Span{From: prefix + names.From, To: prefix + names.To}
}

// Get returns the element of that name.
func (c *Collection) Get(name string) (Element, bool) {
	if c.prefix != "" {
		if e, found := c.storage.get(name); found && !c.isRemoved(e) {
			return e, true
		}
	}
	return Element{}, false
}

// Has reports whether there is an element of that name.
func (c *Collection) Has(name string) bool {
	_, found := c.Get(name)
	return found
}

// Value returns an element's bytes, which must not be modified. Call it before you change that element.
func (c *Collection) Value(e Element) []byte {
	if isPacked(e) {
		return c.storage.packedValue(e)
	}
	return c.tx().Value(e)
}

// ValueOnce is Value for bytes that are unlikely to be read again soon. See [op.Tx.ValueOnce].
func (c *Collection) ValueOnce(e Element) []byte {
	if isPacked(e) {
		return c.storage.packedValue(e)
	}
	return c.tx().ValueOnce(e)
}

// Put adds or replaces an element. Value must not be modified afterwards.
// A name or value past the limit ends the command, with no effect.
func (c *Collection) Put(name string, value []byte, tag uint64) {
	c.checkSize(name, value)
	c.notePut(name, value, tag)
	c.ensureID()
	c.uncover(name)
	if c.storage.put(name, value, tag) {
		c.count(name, +1)
	}
}

func (c *Collection) checkSize(name string, value []byte) {
	const typesOwnBytes = 32 // such as a score before a member
	if err := CheckSize(c.tx(), uint64(max(len(name)-typesOwnBytes, len(value)))); err != nil {
		panic(op.Abort{Err: err})
	}
}

func (c *Collection) ensureID() {
	if c.prefix == "" {
		c.open(root{prefix: newPrefix(c.tx()), header: c.Header})
	}
}

// Delete removes the element of that name, if there is one.
func (c *Collection) Delete(name string) {
	if c.prefix == "" || c.gaps.covering(name) != nil {
		return
	}
	if c.storage.delete(name) {
		c.altered = true
		c.count(name, -1)
	}
}

// Ascend yields the span's elements in order. The loop may change those that it has reached, and any outside the span.
func (c *Collection) Ascend(names table.Span) iter.Seq[Element] {
	return c.walk(names, (*storage).ascend, slices.All)
}

// Descend yields what Ascend does, in reverse.
func (c *Collection) Descend(names table.Span) iter.Seq[Element] {
	return c.walk(names, (*storage).descend, slices.Backward)
}

// walk yields the elements of each part of the span that lies outside the gaps.
func (c *Collection) walk(
	names table.Span,
	scan func(*storage, table.Span) iter.Seq[Element],
	order func([]table.Span) iter.Seq2[int, table.Span],
) iter.Seq[Element] {
	if c.prefix != "" && len(c.gaps) == 0 {
		return scan(&c.storage, names)
	}
	parts := c.parts(names)
	return func(yield func(Element) bool) {
		for _, part := range order(parts) {
			for e := range scan(&c.storage, part) {
				if !c.isRemoved(e) && !yield(e) {
					return
				}
			}
		}
	}
}

// Save ends a change to the collection, which it reports as event, or not at all
// if that is empty. A collection with no elements left is deleted, unless it is a stream.
func (c *Collection) Save(event Event) error {
	k, was := c.key, c.key.tag()
	if err := k.allowPut(c.expires); err != nil {
		return err
	}
	if c.holds != Stream && c.Len() == 0 {
		if c.stored != nil {
			if err := k.changed(event, altering); err != nil {
				return err
			}
		}
		c.open(root{})
		c.stored, c.expires = nil, op.Never
		return k.Delete("del")
	}

	if c.bringsContent(event) {
		if err := k.receive(); err != nil {
			return err
		}
	}
	did := c.effectOfSave(event)
	c.ensureID()
	if c.stored == nil {
		k.release()
	}
	switch value := c.root().encode(); {
	case !bytes.Equal(value, c.stored):
		k.store(c.holds, value, c.expires)
		c.stored = value
	case k.tag() != was || k.record.Version <= c.tx().Seq(): // WATCH needs a new version, and a batch's writes share one
		keys.Amend(c.tx(), k.path, k.record.Tag, op.Instant(k.record.Expires))
	}
	return k.changed(event, did)
}

// Abandon removes the elements whose names start with prefix, in constant time: most go later.
// None may be an item, and the type must never again look at, or write, a name with that prefix.
func (c *Collection) Abandon(prefix string) {
	c.altered = true
	if c.prefix != "" {
		dropUnder(c.tx(), c.prefix+prefix, droppedAtOnce)
	}
}
