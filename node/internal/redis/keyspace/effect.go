package keyspace

import (
	"bytes"

	"folkmoot/node/internal/op"
)

// What counts as adding is decided here, for every command. Unless
// the caller may only add, nothing is read to find out.

// effectOfPut is that of giving the key a whole value. One that
// happens to start with the old value, as 10 does with 1, still replaces it.
func (k *Key) effectOfPut(event Event, expires op.Instant) effect {
	if expires == k.Expires() && (!k.Exists() || event == "append") {
		return adding
	}
	return altering
}

// notePut records whether storing an element alters one that is there. Call it before the store.
func (c *Collection) notePut(name string, value []byte, tag uint64) {
	if c.key.grant.upTo != adding {
		return
	}
	if old, ok := c.Get(name); ok && (old.Tag != tag || !bytes.Equal(c.Value(old), value)) {
		c.altered = true
	}
}

// effectOfSave is that of all that was done to the collection since it was opened.
func (c *Collection) effectOfSave(event Event) effect {
	switch k := c.key; {
	case c.expires != k.Expires():
		return altering
	case !k.Exists():
		return adding
	case c.altered || c.stored == "": // or it takes the place of what the key held
		return altering
	case c.holds == Stream && event == "xadd": // its header counts the entries, and its other elements are groups
		return adding
	case c.holds != Stream && c.stored == c.prefix+string(c.Header): // a list's tells of an insertion in the middle
		return adding
	}
	return altering
}
