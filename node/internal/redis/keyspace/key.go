package keyspace

import (
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Type is what a key holds.
type Type uint8

// The types. These numbers are stored.
const (
	None Type = iota // of a key that is absent
	String
	List
	Set
	SortedSet
	Hash
	Stream

	// chunked is the stored form of a long String. Only tag.form gives it.
	chunked

	// JSON is a document, as package jsondoc leaves it.
	JSON
	// pieced is the stored form of a long JSON document. Only tag.form gives it.
	pieced

	// Any opens a key whatever it holds.
	Any Type = 1<<7 - 1
)

// tag is that of a key's record: the creator's number, the bits coauthored and timed, and six bits of type.
// It is zero for an absent key.
type tag uint64

const (
	// timed is set on a hash that has [deadlines].
	timed tag = 1 << 6
	// coauthored is set on a key that is about a person once anyone but its author has written in it.
	coauthored   tag = 1 << 7
	creatorShift     = 8
)

func (t tag) form() Type      { return Type(t&^timed) & Any }
func (t tag) isTimed() bool   { return t&timed != 0 }
func (t tag) creator() uint64 { return uint64(t >> creatorShift) }

func (t tag) holds() Type {
	switch t.form() {
	case chunked:
		return String
	case pieced:
		return JSON
	}
	return t.form()
}

// hasElements reports whether the key's value is a [root].
func (t tag) hasElements() bool { return t.form() > String && t.form() != JSON }

var typeNames = map[Type]string{
	None: "none", String: "string", List: "list", Set: "set", SortedSet: "zset", Hash: "hash", Stream: "stream", JSON: "ReJSON-RL",
}

// String returns the name that TYPE gives.
func (t Type) String() string { return typeNames[t] }

// Event is the name that Redis's keyspace notifications give a change, such as "set" or "del".
type Event string

// Key is an open key, which may be absent. It follows changes made through
// itself, and not those made through another Key of the same name.
type Key struct {
	db     DB
	path   string    // within the space
	record op.Record // zero if the key is absent
	use    use
	grant  grant

	ruled bool // a key rule covers it
	held  bool // a legal hold covers it, and it is open for writing
	about op.About
}

func (k *Key) tag() tag { return tag(k.record.Tag) }

func (k *Key) load() { k.record, _ = keys.Get(k.db.tx, k.path) }

// Name returns the name that clients know.
func (k *Key) Name() string { return k.path[len(k.db.prefix):] }

// Exists reports whether the key holds anything. An expired key does not.
func (k *Key) Exists() bool { return k.Type() != None }

// Type returns what the key holds.
func (k *Key) Type() Type { return k.tag().holds() }

// Creator returns the Caller.Number of the identity that brought the key into being.
func (k *Key) Creator() uint64 { return k.tag().creator() }

// Expires returns when the key expires, or would but for a hold, or op.Never.
func (k *Key) Expires() op.Instant {
	if !k.Exists() {
		return op.Never
	}
	if k.tag().isTimed() {
		return notPast(k.db.tx, deadlinesOf(k.db.tx, k.record).Own)
	}
	return keys.Due(k.db.tx, k.record)
}

// CheckSize refuses a value past the limit. Put does so too: call this before building a large one.
func CheckSize(tx *op.Tx, bytes uint64) error {
	if limit := tx.Member().Limits.ValueBytes; bytes > uint64(limit) {
		return op.TooLarge("string exceeds maximum allowed size: it would have %d bytes, and the limit is %d; split it, or raise --max-value-size", bytes, limit)
	}
	return nil
}

// Put replaces what the key holds, and its expiry. It keeps the key's creator.
// An expiry that has passed deletes the key. Value must not be modified afterwards.
func (k *Key) Put(event Event, holds Type, value []byte, expires op.Instant) error {
	if err := CheckSize(k.db.tx, uint64(len(value))); err != nil {
		return err
	}
	return k.write(event, k.effectOfPut(event, expires), expires, func() {
		k.release()
		k.store(holds, value, expires)
	})
}

// write judges and reports a change to the key's value, which store makes.
func (k *Key) write(event Event, did effect, expires op.Instant, store func()) error {
	if err := k.allowPut(expires); err != nil {
		return err
	}
	if k.hasPassed(expires) {
		return k.Delete("del")
	}
	if err := k.receive(); err != nil {
		return err
	}
	store()
	return k.changed(event, did)
}

// release disposes of what the key holds, before that is replaced or deleted.
func (k *Key) release() {
	atOnce := droppedAtOnce
	if !k.Type().IsCollection() {
		atOnce = chunksDroppedAtOnce
	}
	releaseElements(k.db.tx, k.record, atOnce)
}

func (k *Key) store(form Type, value []byte, expires op.Instant) {
	tx, owner := k.db.tx, k.record.Tag&^uint64(Any)
	if !k.Exists() {
		owner = tx.Caller.Number << creatorShift
		if r, lapsed := keys.Lapsed(tx, k.path); lapsed { // overwritten, it would never be swept
			expired(tx, r)
		}
	}
	if form == String && len(value) > maxWholeBytes {
		form, value = chunked, newChunks(tx, value).encode()
	}
	if form == JSON && len(value) > maxWholeDocumentBytes {
		form, value = pieced, (&document{tx: tx, prefix: newPrefix(tx)}).replace(value).encode()
	}
	var flag tag
	if form == Hash {
		value, flag, expires = k.timeFields(value, expires)
	}
	keys.Put(tx, k.path, value, owner|uint64(flag)|uint64(form), k.spared(expires))
}

// Update is Put that keeps the expiry.
func (k *Key) Update(event Event, holds Type, value []byte) error {
	return k.Put(event, holds, value, k.Expires())
}

// SetExpiry changes when the key expires, if it exists. A time that has passed deletes it.
func (k *Key) SetExpiry(event Event, expires op.Instant) error {
	if !k.Exists() || k.hasPassed(expires) {
		return k.Delete("del")
	}
	if err := k.allowExpiry(expires); err != nil {
		return err
	}
	if k.tag().isTimed() {
		k.store(Hash, k.db.tx.Value(k.record), expires)
	} else {
		keys.Amend(k.db.tx, k.path, k.record.Tag, k.spared(expires))
	}
	return k.changed(event, bookkeeping)
}

// Delete removes the key, if it exists.
func (k *Key) Delete(event Event) error {
	if err := k.allow(tiers.DeleteKey); err != nil || !k.Exists() {
		return err
	}
	k.release()
	removeRecord(k.db.tx, k.path)
	return k.changed(event, altering)
}

// Rename moves the value and expiry of an existing key to another, in any database.
// The creator does not move, so that nobody can make a key in another's name.
func (k *Key) Rename(from, to Event, target *Key) error {
	if k.path == target.path {
		return nil
	}
	if err := k.allow(tiers.DeleteKey); err != nil {
		return err
	}
	k.checkReading()
	form, value, expires := k.tag().form(), k.db.tx.Value(k.record), k.Expires()
	k.cancelFieldTimer()
	removeRecord(k.db.tx, k.path) // and not release: the elements go with the value
	if err := k.changed(from, altering); err != nil {
		return err
	}
	return target.Put(to, form, value, expires)
}

func (k *Key) hasPassed(t op.Instant) bool { return t != op.Never && t <= k.db.tx.Now() }

// changed follows every change to a key. Its error undoes the command.
func (k *Key) changed(event Event, did effect) error {
	if k.use&writing == 0 {
		panic("a key that was opened for reading had the event " + string(event))
	}
	if err := k.settle(did); err != nil {
		return err
	}
	if k.held && did == altering {
		k.db.tx.Touch("key", k.Name())
		return errHeld
	}
	was := k.tag()
	k.load()
	if k.Exists() && k.db.tx.FollowsSigned() { // a change to elements may have left the key's own record alone
		k.setTag(k.tag())
	}
	k.announce(event, was)
	return k.runHooks(event)
}

// announce tells waiters and subscribers of a change to a key that had the tag was.
func (k *Key) announce(event Event, was tag) {
	if event != "" { // such as an acknowledgement, which gives no waiter anything
		k.wake(was.holds())
	}
	k.notify(event, was)
}
