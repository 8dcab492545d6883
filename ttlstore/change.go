package ttlstore

import (
	"encoding/binary"
	"fmt"
)

type changeKind byte

// These numbers are part of the format.
const (
	putRecord changeKind = iota + 1
	amendRecord
	deleteRecord
	putBlock
	deleteBlock
	putWithHeader
	clearDue
)

func (k changeKind) isPut() bool { return k == putRecord || k == putWithHeader }

func (k changeKind) isBlock() bool { return k == putBlock || k == deleteBlock }

// change travels beside its name, so that the name need not be on the heap.
type change struct {
	kind    changeKind
	tag     uint64 // a block's number, for blocks
	expires int64
	value   []byte
	header  []byte // encoded; only putWithHeader has one
}

func (c change) appendTo(dst []byte, name string) []byte {
	dst = appendNumbers(dst, uint64(c.kind), c.tag, uint64(c.expires))
	dst = appendSized(appendSized(dst, name), c.value)
	if c.kind == putWithHeader {
		dst = appendSized(dst, c.header)
	}
	return dst
}

// change reads one change, and copies nothing.
func (d *decoder) change() (c change, name []byte) {
	c = change{kind: changeKind(d.number()), tag: d.number(), expires: int64(d.number())}
	name, c.value = d.sized(), d.sized()
	if c.kind == putWithHeader {
		c.header = d.sized()
	}
	return c, name
}

// check judges a change that was just read. short is its decoder's.
func (c change) check(short bool) error {
	switch {
	case short:
		return fmt.Errorf("%w: a change is cut short", ErrDamaged)
	case c.kind < putRecord || c.kind > clearDue: // not damage, which a repair would answer by discarding sound data
		return fmt.Errorf("a later version made a change of kind %d, which this one does not know; upgrade it", c.kind)
	}
	return nil
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func appendSized[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// decoder reads what appendNumbers and appendSized wrote, without copying.
// Past the end it returns zeros and sets short.
type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) number() uint64 {
	if rest := d.rest; len(rest) > 0 && rest[0] < 0x80 { // most are this small
		d.rest = rest[1:]
		return uint64(rest[0])
	}
	return d.longNumber()
}

func (d *decoder) longNumber() uint64 {
	n, width := binary.Uvarint(d.rest)
	if width <= 0 {
		d.short = true
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

func (d *decoder) sized() []byte {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.short = true
		return nil
	}
	data := d.rest[:n:n]
	d.rest = d.rest[n:]
	return data
}
