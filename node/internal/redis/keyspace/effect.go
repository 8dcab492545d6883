package keyspace

import (
	"bytes"

	"folkmoot/node/internal/op"
)

// What a change amounts to is decided here, for every command. The contract's
// appends and append_only allow adding. A legal hold allows bookkeeping too.

// effect is what a change did to a key, from the least to the most.
type effect uint8

const (
	nothing     effect = iota
	adding             // all that was there is as it was
	bookkeeping        // so is its content, but not its expiries or its consumer groups
	altering           // anything else
)

// effectOfPut is that of giving the key a whole value. One that
// happens to start with the old value, as 10 does with 1, still replaces it.
func (k *Key) effectOfPut(event Event, expires op.Instant) effect {
	switch {
	case k.Exists() && event != "append":
		return altering
	case expires != k.Expires():
		return bookkeeping
	}
	return adding
}

// notePut records whether storing an element alters one that is there. Call it before the store.
// It reads nothing unless the answer matters.
func (c *Collection) notePut(name string, value []byte, tag uint64) {
	c.filled = true
	if c.key.grant.upTo != adding && !c.key.held {
		return
	}
	if old, ok := c.Get(name); ok && (old.Tag != tag || !bytes.Equal(c.Value(old), value)) {
		c.altered = true
	}
}

// effectOfSave is that of all that was done to the collection since it was opened.
func (c *Collection) effectOfSave(event Event) effect {
	switch {
	case c.stored == nil: // it is new, or takes the place of what the key held
		return c.key.effectOfPut(event, c.expires)
	case c.holds == Stream && isDelivery(event):
		return bookkeeping
	case c.altered:
		return altering
	case c.deadlines != nil && c.deadlines.moved:
		return bookkeeping
	case c.holds == Hash: // its header has only deadlines
		return adding
	case c.holds == Stream && event == "xadd": // its header counts the entries
		return adding
	case c.holds != Stream && bytes.Equal(parseRoot(c.stored).header, c.Header): // a list's tells of an insertion in the middle
		return adding
	}
	return altering
}

// isDelivery reports whether a change to a stream is what reading it in a group takes. Claims and acknowledgements have no event.
func isDelivery(event Event) bool {
	return event == "" || event == "xgroup-create" || event == "xgroup-createconsumer" || event == "xgroup-setid"
}

// bringsContent reports whether a Save stores items, and not only removes some or notes their delivery.
func (c *Collection) bringsContent(event Event) bool {
	return c.stored == nil || c.filled && (c.holds != Stream || event == "xadd")
}
