package search

import (
	"hash/maphash"
	"slices"
	"time"

	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// Document is a text that a search finds by itself: a record, or a part of one.
type Document struct {
	// Part tells apart the documents of one record.
	Part    string
	Readers table.Readers

	Fields []Field
	// Thread names a sequence of documents, such as a conversation. They are ordered by At, and then by record and part.
	Thread  string
	Speaker string
	At      time.Time
	// Facets are what filters ask for, to the letter.
	Facets []string
	// Attributes are set in an index that has a schema, in place of all the above but Part.
	Attributes *Attributes
	// Vectors has at most one for each model. A nil one is ignored.
	Vectors []*vector.Vector
	// Merit is nil for a document that is neither raised nor lowered.
	Merit *Merit
	// Whole, on a record's first document, comes back with each hit in the record, and spares parsing it again.
	Whole any
}

// HasVector reports whether any of Vectors is not nil.
func (d *Document) HasVector() bool {
	return slices.ContainsFunc(d.Vectors, func(v *vector.Vector) bool { return v != nil })
}

// Field is a text of a document. Only its first MaxFieldBytes count.
type Field struct {
	Text string
	// Weight is how many times each word counts. Zero is once.
	Weight int
	Role   Role
	// Starts keeps each word beside its stem, so that every start of it finds it.
	Starts bool
}

// Role says what a field is for, besides being searched.
type Role uint8

// The roles. Twins are found by the first two.
const (
	// Gist is what a document says, in short.
	Gist Role = iota + 1
	// Detail makes twins only together with the gist.
	Detail
	// Aside adds nothing to the document's length, so it lowers no other field's words.
	Aside
	// Name is an Aside whose identifiers are found only whole, such as an id.
	Name
)

// Merit is how well a document has served, from 0 to 1.
type Merit struct {
	// Common rests on what everyone may know, and Full on all that is known.
	Common, Full float64
	// Confidence orders documents with equal scores.
	Confidence float64
}

var (
	noMerit         = Merit{Common: 0.5, Full: 0.5}
	fingerprintSeed = maphash.MakeSeed()
)

// fingerprint is equal for documents whose analysis would be.
func (d *Document) fingerprint() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, f := range d.Fields {
		f.Text = Clip(f.Text, MaxFieldBytes)
		maphash.WriteComparable(&h, f)
	}
	for _, text := range append([]string{d.Thread, d.Speaker}, d.Facets...) {
		maphash.WriteComparable(&h, len(text))
		h.WriteString(text)
	}
	maphash.WriteComparable(&h, d.At.UnixMicro())
	d.Attributes.hash(&h)
	return h.Sum64()
}
