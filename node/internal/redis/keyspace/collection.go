package keyspace

import (
	"encoding/binary"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A collection's key holds its id and then a header. Each element is a record
// under that id, so changing one costs the same however many there are, and
// the key can be renamed or deleted without touching them.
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
	expires op.Instant
	stored  string // the key's value, while that is this collection
	altered bool   // an element has been removed or changed
	filled  bool   // an element has been stored
}

// Collection returns what the key holds, which is empty if the key is absent.
// The key must have been opened as that type. After changes, call Save.
func (k *Key) Collection(holds Type) *Collection {
	c := k.NewCollection(holds)
	if k.Exists() {
		value := k.Value()
		c.prefix, c.Header = splitCollection(value)
		c.stored, c.expires = string(value), k.Expires()
	}
	return c
}

// NewCollection returns an empty collection that Save puts in place of whatever
// the key holds, with no expiry. Until then the old value can still be read.
func (k *Key) NewCollection(holds Type) *Collection { return &Collection{key: k, holds: holds} }

func splitCollection(value []byte) (prefix string, header []byte) {
	_, size := binary.Uvarint(value)
	return string(value[:size]), value[size:]
}

func (t Type) isCollection() bool { return t > String }

func (c *Collection) tx() *op.Tx { return c.key.db.tx }

// Exists reports whether the collection's key does.
func (c *Collection) Exists() bool { return c.key.Exists() }

func (c *Collection) span(names table.Span) table.Span {
	if c.prefix == "" {
		return table.Span{To: "\x00"} // no id is zero
	}
	return Under(c.prefix, names)
}

// Under returns the span of the names, each with prefix before it.
func Under(prefix string, names table.Span) table.Span {
	if names.To == "" {
		return table.Span{From: prefix + names.From, To: table.Prefix(prefix).To}
	}
	return table.Span{From: prefix + names.From, To: prefix + names.To}
}

func (c *Collection) own(e Element, found bool) (Element, bool) {
	if !found || c.prefix == "" {
		return Element{}, false
	}
	e.Name = e.Name[len(c.prefix):]
	return e, true
}

// Get returns the element of that name.
func (c *Collection) Get(name string) (Element, bool) {
	return c.own(elements.Get(c.tx(), c.prefix+name))
}

// Has reports whether there is an element of that name.
func (c *Collection) Has(name string) bool {
	_, found := c.Get(name)
	return found
}

// Value returns an element's bytes, which must not be modified.
func (c *Collection) Value(e Element) []byte { return c.tx().Value(e) }

// Put adds or replaces an element. Value must not be modified afterwards.
// A name or value past the limit ends the command, with no effect.
func (c *Collection) Put(name string, value []byte, tag uint64) {
	const typesOwnBytes = 32 // such as a score before a member
	if err := CheckSize(c.tx(), uint64(max(len(name)-typesOwnBytes, len(value)))); err != nil {
		panic(op.Abort{Err: err})
	}
	c.notePut(name, value, tag)
	c.ensureID()
	elements.Put(c.tx(), c.prefix+name, value, tag, op.Never)
}

func (c *Collection) ensureID() {
	if c.prefix == "" {
		c.prefix = varint(collectionIDs.Next(c.tx()))
	}
}

// Delete removes the element of that name, if there is one.
func (c *Collection) Delete(name string) {
	if c.prefix != "" {
		c.altered = true
		elements.Delete(c.tx(), c.prefix+name)
	}
}

// Clear removes every element of a saved collection, in constant time. The key keeps its expiry.
func (c *Collection) Clear() {
	c.key.release()
	c.prefix, c.altered = "", true
}

// Ascend yields the span's elements in order. Changes made during the loop do not affect it.
func (c *Collection) Ascend(names table.Span) iter.Seq[Element] {
	return c.owned(elements.Ascend(c.tx(), c.span(names)))
}

// Descend yields what Ascend does, in reverse.
func (c *Collection) Descend(names table.Span) iter.Seq[Element] {
	return c.owned(elements.Descend(c.tx(), c.span(names)))
}

func (c *Collection) owned(records iter.Seq[op.Record]) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for r := range records {
			if e, _ := c.own(r, true); !yield(e) {
				return
			}
		}
	}
}

// Count returns the number of elements in the span, in logarithmic time.
func (c *Collection) Count(names table.Span) int {
	span := c.span(names)
	return max(elements.Rank(c.tx(), span.To)-elements.Rank(c.tx(), span.From), 0)
}

// At returns the span's element that has i others before it, in logarithmic time.
func (c *Collection) At(names table.Span, i int) (Element, bool) {
	span := c.span(names)
	e, ok := elements.At(c.tx(), elements.Rank(c.tx(), span.From)+i)
	return c.own(e, ok && span.From <= e.Name && e.Name < span.To)
}

func (c *Collection) isEmpty() bool {
	for range c.Ascend(table.All) {
		return false
	}
	return true
}

// Save ends a change to the collection, which it reports as event, or not at all
// if that is empty. A collection with no elements left is deleted, unless it is a stream.
func (c *Collection) Save(event Event) error {
	k := c.key
	if err := k.allowPut(c.expires); err != nil {
		return err
	}
	if c.holds != Stream && c.isEmpty() {
		if c.stored != "" {
			if err := k.changed(event, altering); err != nil {
				return err
			}
		}
		c.prefix, c.stored, c.expires, c.Header = "", "", op.Never, nil
		return k.Delete("del")
	}

	if c.bringsContent(event) {
		if err := k.receive(); err != nil {
			return err
		}
	}
	did := c.effectOfSave(event)
	c.ensureID()
	switch value := c.prefix + string(c.Header); {
	case value == c.stored:
		keys.Amend(c.tx(), k.path, k.record.Tag, op.Instant(k.record.Expires))
	case c.stored == "":
		k.release()
		fallthrough
	default:
		k.store(c.holds, []byte(value), c.expires)
		c.stored = value
	}
	return k.changed(event, did)
}

// Abandon removes the elements whose names start with prefix, in constant time: most
// go later. The type must never again look at, or write, a name with that prefix.
func (c *Collection) Abandon(prefix string) {
	c.altered = true
	if c.prefix != "" && dropElements(c.tx(), c.prefix+prefix, droppedAtOnce) {
		droppingElements.Set(c.tx(), c.prefix+prefix, c.tx().Now())
	}
}
