package table

import "folkmoot/node/internal/op"

// Format numbers the way in which this version stores records.
const Format = 2

// Migration says how far the store's records have come towards Format.
// It is zero for an empty store, and for an older one whose migration has not begun.
type Migration struct {
	// Format is set once every record has it. No table may be read before then.
	Format int `cbor:"format,omitempty"`

	// Began is the sequence number of the entry with which the migration began.
	Began uint64 `cbor:"began,omitempty"`
	// Next is the name in the store at which it goes on.
	Next string `cbor:"next,omitempty"`
	// Done and Total count the old records.
	Done  int `cbor:"done,omitempty"`
	Total int `cbor:"total,omitempty"`
}

var migrations = New[Migration]("format")

// Finished reports whether the tables can be read.
func (m Migration) Finished() bool { return m.Format == Format }

// CurrentMigration may be called on a store of any format.
func CurrentMigration(tx *op.Tx) Migration {
	m, _ := migrations.Get(tx, "")
	return m
}

// Save stores the migration's progress.
func (m Migration) Save(tx *op.Tx) { migrations.Put(tx, "", m) }
