package keyspace

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/table"
)

// Contents is all that a key holds, apart from where it is stored.
type Contents struct {
	_        struct{} `cbor:",toarray"`
	Holds    Type
	Value    []byte // a string, a JSON document, or a collection's header
	Elements []Part
}

// Part is one element.
type Part struct {
	_     struct{} `cbor:",toarray"`
	Name  string
	Tag   uint64
	Value []byte
}

// Find returns the element of that name.
func (all Contents) Find(name string) (Part, bool) {
	i, found := run(all.Elements).search(name)
	if !found {
		return Part{}, false
	}
	return all.Elements[i], true
}

// Contents reads an existing key whole, if that takes at most limit bytes.
func (k *Key) Contents(limit int) (Contents, error) {
	if !k.Type().IsCollection() {
		return Contents{Holds: k.Type(), Value: k.Value()}, nil
	}
	const partOverhead = 16
	c := k.Collection(k.Type())
	all, size := Contents{Holds: k.Type(), Value: c.Header}, 0
	all.Elements = make([]Part, 0, min(c.Count(table.All), limit/partOverhead))
	for e := range c.Ascend(table.All) {
		if size += partOverhead + len(e.Name) + e.Size; size > limit {
			return Contents{}, op.TooLarge("the key holds more than %d MiB, which is too much to copy at once; copy it in parts", limit>>20)
		}
		all.Elements = append(all.Elements, Part{Name: e.Name, Tag: e.Tag, Value: c.ValueOnce(e)})
	}
	if k.tag().isTimed() {
		all = k.Fields().portable(all)
	}
	return all, nil
}

// Fill is Put for contents of any type.
func (k *Key) Fill(event Event, all Contents, expires op.Instant) error {
	if !all.Holds.IsCollection() || k.hasPassed(expires) {
		return k.Put(event, all.Holds, all.Value, expires)
	}
	c := k.NewCollection(all.Holds)
	c.Header, c.expires = all.Value, expires
	if all.Holds == Hash {
		return Fields{c}.fill(event, all.Elements)
	}
	c.PutAll(len(all.Elements), slices.Values(all.Elements))
	return c.Save(event)
}

// A payload is this mark, the contents in CBOR, and a CRC-32 of both.
const payloadMark = "folkmoot1"

// Payload encodes the contents for DUMP.
func (all Contents) Payload() []byte {
	payload := append([]byte(payloadMark), codec.Encode(all)...)
	return binary.BigEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload))
}

var errPayload = op.Invalid("DUMP payload version or checksum are wrong. Only Folkmoot's own payloads can be restored; copy from Redis with folkmoot import")

var errUnsound = op.Invalid("Bad data format. Restore only what DUMP gave")

// ParsePayload reverses Payload. Anyone can make a checksum, so it also refuses what no key of the type could hold.
func ParsePayload(payload []byte, byType map[Type]Codec) (all Contents, err error) {
	end := len(payload) - crc32.Size
	if end < len(payloadMark) || !bytes.HasPrefix(payload, []byte(payloadMark)) || binary.BigEndian.Uint32(payload[end:]) != crc32.ChecksumIEEE(payload[:end]) {
		return all, errPayload
	}
	if codec.Decode(payload[len(payloadMark):end], &all) != nil || all.Holds == None || typeNames[all.Holds] == "" {
		return all, errPayload
	}
	if all.Holds == JSON {
		if all.Value, err = jsondoc.Parse(all.Value); err != nil {
			return all, errUnsound
		}
	}
	for i := 1; i < len(all.Elements); i++ {
		if all.Elements[i-1].Name >= all.Elements[i].Name {
			return all, errUnsound
		}
	}
	if sound := byType[all.Holds].Sound; sound != nil && !sound(all) {
		return all, errUnsound
	}
	return all, nil
}
