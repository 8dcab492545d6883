package keyspace

import (
	"encoding/binary"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// deadlines is the header of a hash that has fields which expire. Any other hash has none, and pays for none of this.
//
// The key's record expires with the last field, if all of them expire, so nothing that lists or counts keys looks at
// fields. A timer sweeps the others. Until it has, [Fields] hides them.
type deadlines struct {
	_ struct{} `cbor:",toarray"`
	// Index is an id of its own among the elements. Under it is a name for each field that expires: the deadline, then the field.
	Index []byte
	Count int        // of those names
	First op.Instant // the earliest deadline
	End   op.Instant // the latest, if every field has one
	Own   op.Instant // the key's own expiry, which is not always its record's

	reached op.Instant // see table.PartTimer.Reached
	moved   bool       // a field's deadline has changed since the hash was opened
}

const deadlineBytes = 8

var fieldTimers table.PartTimer

func init() { fieldTimers = table.NewPartTimer("key.fields", keys, sweepFields) }

func parseDeadlines(tx *op.Tx, header []byte) *deadlines {
	d := new(deadlines)
	tx.Check(codec.Decode(header, d))
	return d
}

// deadlinesOf reads the record of a key that is timed.
func deadlinesOf(tx *op.Tx, r op.Record) *deadlines {
	return parseDeadlines(tx, parseRoot(tx.Value(r)).header)
}

func hasLapsedFields(tx *op.Tx, r op.Record) bool {
	return tag(r.Tag).isTimed() && fieldTimers.Reached(tx, r.Name) != op.Never
}

// readTimer finds how far the fields of the key at a path have expired.
func (d *deadlines) readTimer(tx *op.Tx, path string) {
	if d.reached = fieldTimers.Reached(tx, path); d.reached == op.Never {
		return
	}
	ahead := table.Span{From: d.lapsed().To, To: table.Prefix(string(d.Index)).To}
	if e := nth(elements.Ascend(tx, ahead), 0); e.Name != "" {
		next, _ := d.parseEntry(e)
		fieldTimers.Meet(tx, next)
	}
}

func (d *deadlines) entry(at op.Instant, field string) string {
	return string(d.Index) + string(binary.BigEndian.AppendUint64(nil, uint64(at))) + field
}

func (d *deadlines) parseEntry(e Element) (at op.Instant, field string) {
	name := e.Name[len(d.Index):]
	return op.Instant(binary.BigEndian.Uint64([]byte(name[:deadlineBytes]))), name[deadlineBytes:]
}

func (d *deadlines) move(tx *op.Tx, field string, from, to op.Instant) {
	if from == to {
		return
	}
	if from != op.Never && elements.Delete(tx, d.entry(from, field)) {
		d.Count--
	}
	if to != op.Never && elements.Put(tx, d.entry(to, field), nil, 0, op.Never) {
		d.Count++
	}
	d.moved = true
}

func (d *deadlines) lapsed() table.Span {
	return table.Span{From: string(d.Index), To: d.entry(d.reached+1, "")}
}

func (d *deadlines) countLapsed(tx *op.Tx) int {
	span := d.lapsed()
	return elements.Rank(tx, span.To) - elements.Rank(tx, span.From)
}

// header encodes the deadlines of a hash that stores so many fields.
func (d *deadlines) header(tx *op.Tx, fields int) []byte {
	if d.End = op.Never; d.Count == 0 {
		return nil
	}
	index := table.Prefix(string(d.Index))
	if d.moved {
		d.First, _ = d.parseEntry(nth(elements.Ascend(tx, index), 0))
	}
	if d.Count == fields {
		d.End, _ = d.parseEntry(nth(elements.Descend(tx, index), 0))
	}
	return codec.Encode(d)
}

// timeFields prepares the record of a hash whose own expiry is given, and sets or cancels its timer.
func (k *Key) timeFields(value []byte, own op.Instant) (_ []byte, flag tag, expires op.Instant) {
	tx, r := k.db.tx, parseRoot(value)
	if len(r.header) == 0 {
		k.cancelFieldTimer()
		return value, 0, own
	}
	d := parseDeadlines(tx, r.header)
	fieldTimers.Set(tx, k.path, k.held, d.First)
	if d.Own, expires = own, own; isSooner(d.End, own) {
		expires = d.End
	}
	r.header = codec.Encode(d)
	return r.encode(), timed, expires
}

func (k *Key) cancelFieldTimer() {
	if k.tag().isTimed() {
		fieldTimers.Cancel(k.db.tx, k.path)
	}
}

// releaseDeadlines disposes of the index and the timer of a key's record, which is going.
func releaseDeadlines(tx *op.Tx, r op.Record) {
	if tag(r.Tag).isTimed() {
		fieldTimers.Cancel(tx, r.Name)
		dropUnder(tx, string(deadlinesOf(tx, r).Index), droppedAtOnce)
	}
}

// endedWithLastField reports whether a key's record has expired for its fields' sake, and not for its own.
func endedWithLastField(tx *op.Tx, r op.Record) bool {
	return tag(r.Tag).isTimed() && isSooner(op.Instant(r.Expires), deadlinesOf(tx, r).Own)
}

// sweepFields removes some of a hash's expired fields. It is a write to the key like any other, but no rule judges it.
func sweepFields(tx *op.Tx, path string) {
	var k Key
	if db, inUse := holding(tx, path); inUse {
		k, _ = db.find([]byte(nameIn(path)), reading|writing) // the server is refused nothing
	}
	if !k.Exists() {
		fieldTimers.Cancel(tx, path)
		return
	}
	f := k.Fields()
	due, _ := firstFew(elements.Ascend(tx, f.deadlines.lapsed()), droppedPerStep)
	for _, e := range due {
		_, field := f.deadlines.parseEntry(e)
		f.retime(field, op.Never)
	}
	k.ruled, k.held = false, k.held && f.Collection.Len() > 0
	tx.Check(f.Save("hexpired"))
}
