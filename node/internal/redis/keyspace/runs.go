package keyspace

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A record costs far more to insert than its bytes do, and all writers wait for that. So a command that
// adds many elements packs them into runs, and a timer then unpacks those into a record for each element.
//
// A run has exactly runElements elements, in order, and is named by the last. No other element's name lies
// between its first and its last. A change there unpacks the run first. [storage] reads both forms as one.
var runs = table.NewSpace("element.run")

const (
	runElements = 64
	// A command packs if it adds at least leastPacked elements, and then those of up to maxPackedBytes.
	leastPacked    = 4096
	maxPackedBytes = 1 << 10
	// maxWaitingRuns stops packing while the timers are behind, since a quota counts a run as less than it will become.
	maxWaitingRuns = 1 << 14

	unpackedPerStep = 8
)

// run is a run's elements.
type run []Part

func (r run) first() string { return r[0].Name }
func (r run) last() string  { return r[len(r)-1].Name }

func (r run) search(name string) (i int, found bool) {
	return slices.BinarySearchFunc(r, name, func(p Part, name string) int { return strings.Compare(p.Name, name) })
}

func (r run) encode() []byte {
	size := 0
	for _, p := range r {
		size += len(p.Name) + len(p.Value) + 2*binary.MaxVarintLen16 + binary.MaxVarintLen64
	}
	data := make([]byte, 0, size)
	for _, p := range r {
		data = append(binary.AppendUvarint(data, uint64(len(p.Name))), p.Name...)
		data = append(binary.AppendUvarint(data, uint64(len(p.Value))), p.Value...)
		data = binary.AppendUvarint(data, p.Tag)
	}
	return data
}

func decodeRun(data []byte) run {
	number := func() uint64 {
		n, size := binary.Uvarint(data)
		data = data[size:]
		return n
	}
	sized := func() (field []byte) {
		size := number()
		field, data = data[:size:size], data[size:]
		return field
	}
	r := make(run, runElements)
	for i := range r {
		r[i] = Part{Name: string(sized()), Value: sized(), Tag: number()}
	}
	return r
}

// PutAll is Put for about count elements. If they are many, it is much faster when they come in order of name.
func (c *Collection) PutAll(count int, parts iter.Seq[Part]) {
	tx := c.tx()
	// The sweep of a gap waits for runs to be unpacked, so more of them could put it off for ever.
	packs := count >= leastPacked && len(c.gaps) == 0 && runs.Count(tx, table.All) < maxWaitingRuns
	var waiting run // in order, and each small enough
	putWaiting := func() {
		for _, p := range waiting {
			c.Put(p.Name, p.Value, p.Tag)
		}
		waiting = waiting[:0]
	}
	for p := range parts {
		if !packs || len(p.Name)+len(p.Value) > maxPackedBytes {
			putWaiting()
			c.Put(p.Name, p.Value, p.Tag)
			continue
		}
		if len(waiting) > 0 && p.Name <= waiting.last() {
			putWaiting()
		}
		if waiting = append(waiting, p); len(waiting) == runElements {
			if c.pack(waiting) {
				waiting = waiting[:0]
			}
			putWaiting()
		}
	}
	putWaiting()
}

// PartsOf yields a Part for each of the items, for PutAll.
func PartsOf[T any](items []T, part func(T) Part) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, item := range items {
			if !yield(part(item)) {
				return
			}
		}
	}
}

// pack stores a run, unless an element is in its way.
func (c *Collection) pack(r run) bool {
	c.ensureID()
	if c.storage.runAround(r.first()) != nil {
		return false
	}
	for range c.storage.ascend(table.Span{From: r.first(), To: r.last() + "\x00"}) {
		return false
	}
	for _, p := range r {
		c.checkSize(p.Name, p.Value)
		c.count(p.Name, +1)
	}
	if c.filled = true; !c.storage.packed {
		c.storage.packed = true
		unpacking.Set(c.tx(), c.prefix, c.tx().Now())
	}
	runs.Put(c.tx(), c.prefix+r.last(), r.encode(), 0, op.Never)
	return true
}

func hasRuns(tx *op.Tx, prefix string) bool {
	for range runs.Ascend(tx, table.Prefix(prefix)) {
		return true
	}
	return false
}

// unpacking is no stepper, which an erasure would wait for: it removes nothing, and clients can keep it going.
var unpacking *table.Timer

func init() { unpacking = table.OnExpiry(table.NewSpace("element.unpack"), unpackSome) }

func unpackSome(tx *op.Tx, timer op.Record) {
	s := openStorage(tx, timer.Name, true)
	for range unpackedPerStep {
		r := s.runFrom("")
		if r == nil {
			return
		}
		s.unpack(r)
	}
	unpacking.Set(tx, timer.Name, tx.Now())
}
