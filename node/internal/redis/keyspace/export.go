package keyspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// pieceBytes is about how much of a collection one line of an export holds.
const pieceBytes = 64 << 10

// piece is a key in an export: a string, a JSON document's text, or some of a collection's items.
type piece struct {
	Type       string          `json:"type"`
	Creator    string          `json:"creator"`
	Coauthored bool            `json:"coauthored,omitempty"` // so its creator needs a grant too
	String     *codec.Text     `json:"string,omitempty"`
	Total      int             `json:"total,omitempty"` // items in the collection
	From       int             `json:"from,omitempty"`  // items in the pieces before
	Items      json.RawMessage `json:"items,omitempty"`
}

type codecs map[Type]Codec

// ExportWith declares how keys travel in an export. There each has an address: a database's number, a slash and a name.
// An import is a human steward's, and passes key rules, the contract and hooks.
func ExportWith(byType map[Type]Codec) {
	all := codecs(byType)
	table.AddExporter(&table.Exporter{
		Table: Whole("").Table, Export: table.Export{Address: AddressOf},
		Keys: addresses, Read: all.read, Inspect: all.inspect, Restore: all.restore,
	})
}

// Whole points to the key at an address, for the export of what is part of it.
func Whole(address string) table.Ref { return table.Ref{Table: "key", Key: address} }

// AddressOf returns the address for a database's id followed by a name, unless that database has been flushed.
func AddressOf(tx *op.Tx, path string) (string, bool) {
	db, ok := holding(tx, path)
	return strconv.Itoa(db.number) + "/" + path[len(db.prefix):], ok
}

// Locate reverses AddressOf.
func Locate(tx *op.Tx, address string) (db, name string, err error) {
	k, err := keyAt(tx, address)
	if err != nil {
		return "", "", err
	}
	return k.db.prefix, k.Name(), nil
}

func keyAt(tx *op.Tx, address string) (Key, error) {
	digits, name, cut := strings.Cut(address, "/")
	number, err := strconv.Atoi(digits)
	if !cut || err != nil || number < 0 || number >= redisproto.Databases {
		return Key{}, fmt.Errorf("its key must be a database from 0 to %d, a slash and a name", redisproto.Databases-1)
	}
	return Numbered(tx, number).find([]byte(name), reading|writing)
}

func addresses(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		for number := range redisproto.Databases {
			for k := range Numbered(tx, number).every(table.All) {
				if !yield(strconv.Itoa(number) + "/" + k.Name()) {
					return
				}
			}
		}
	}
}

func (all codecs) read(tx *op.Tx, address string) iter.Seq[table.Item] {
	return func(yield func(table.Item) bool) {
		k, err := keyAt(tx, address)
		if err != nil || !k.Exists() {
			return
		}
		p := piece{Type: k.Type().String(), Creator: identity.NameOf(tx, k.Creator())}
		p.Coauthored = k.tag()&coauthored != 0 || creatorOf(tx, k.tag()) == ""
		send := func() bool {
			return yield(table.Item{Value: op.Encode(p), Expires: k.Expires(), Labels: k.about.With(), Parent: k.db.rules.Whole(k.Name())})
		}
		if !k.Type().IsCollection() {
			p.String = new(codec.Text(k.Value()))
			send()
			return
		}
		o := all[k.Type()].outline(k.Collection(k.Type()))
		p.Total = o.total
		sent := 0
		for item := range o.items(0) {
			if sent++; len(p.Items) == 0 {
				p.Items = append(p.Items, '[')
			}
			if p.Items = append(p.Items, item...); len(p.Items) < pieceBytes && sent < o.total {
				p.Items = append(p.Items, ',')
				continue
			}
			if p.Items = append(p.Items, ']'); !send() {
				return
			}
			p.From, p.Items = sent, p.Items[:0]
		}
	}
}

// parsed is a piece that makes sense, with the key that it is for.
type parsed struct {
	piece
	key   Key
	holds Type
	count int // of its items
	add   func(*op.Tx, *Collection) error
}

func (all codecs) parse(tx *op.Tx, address string, data json.RawMessage) (p parsed, err error) {
	if p.key, err = keyAt(tx, address); err != nil {
		return p, err
	}
	if err := op.DecodeStrictly(data, &p.piece); err != nil {
		return p, err
	}
	for holds, name := range typeNames {
		if name == p.Type {
			p.holds = holds
		}
	}
	switch {
	case p.holds == None:
		return p, fmt.Errorf("%.40q is not a type of key", p.Type)
	case p.holds.IsCollection() != (p.String == nil), p.holds.IsCollection() != (p.Items != nil):
		return p, errors.New("a string has the field string, as has a JSON document, and any other type has items")
	case p.holds == JSON:
		doc, err := jsondoc.Parse([]byte(*p.String))
		*p.String = codec.Text(doc)
		return p, cmp.Or(err, CheckSize(tx, uint64(len(doc))))
	case p.holds == String:
		return p, CheckSize(tx, uint64(len(*p.String)))
	}
	if p.count, p.add, err = all[p.holds].Parse(p.Items); err == nil && (p.count == 0 || p.From < 0 || p.From > p.Total-p.count) {
		err = errors.New("its items do not lie between from and total")
	}
	return p, err
}

func (all codecs) inspect(tx *op.Tx, address string, data json.RawMessage) (table.Match, []op.Label, error) {
	p, err := all.parse(tx, address, data)
	if err != nil {
		return table.Free, nil, err
	}
	labels := p.key.about.With(op.KeyLabel(p.key.Name()))
	switch {
	case !p.key.Exists():
		return table.Free, labels, nil
	case p.key.Type() == p.holds && all.has(p):
		return table.Same, labels, nil
	}
	return table.InUse, labels, nil
}

// has reports whether the key, which is of the piece's type, holds what the piece says.
func (all codecs) has(p parsed) bool {
	if !p.holds.IsCollection() {
		return string(p.key.Value()) == string(*p.String)
	}
	o := all[p.holds].outline(p.key.Collection(p.holds))
	if o.total != p.Total {
		return false
	}
	var here []json.RawMessage
	for item := range o.items(p.From) {
		if here = append(here, item); len(here) == p.count {
			break
		}
	}
	return bytes.Equal(op.Encode(here), op.Encode(p.Items))
}

func (all codecs) restore(tx *op.Tx, address string, data json.RawMessage, expires op.Instant) error {
	p, err := all.parse(tx, address, data)
	if err != nil {
		return err
	}
	k := &p.key
	if !p.holds.IsCollection() {
		k.arrive(p.holds, []byte(*p.String), p.piece, expires)
		return nil
	}
	c, err := k.resumeArrival(p.holds, p.From)
	if err != nil {
		return err
	}
	c.ensureID()
	if err := p.add(tx, c); err != nil {
		return err
	}
	if have := p.From + p.count; have < p.Total {
		c.pauseArrival(have)
	} else {
		k.arrive(p.holds, c.root().encode(), p.piece, expires)
	}
	return nil
}

// arrive stores an absent key. A creator whom the cluster does not know becomes the importer.
func (k *Key) arrive(holds Type, value []byte, p piece, expires op.Instant) {
	tx := k.db.tx
	k.store(holds, value, expires)
	k.load()
	if number, err := identity.NumberOf(tx, p.Creator); err == nil {
		k.SetCreator(number)
	}
	if p.Coauthored {
		k.setTag(k.tag() | coauthored)
	}
	k.announce("restore", 0)
}
