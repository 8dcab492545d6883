// Package live keeps search indexes in step with the log, on every member, and searches them with a caller's rights.
//
// A log entry only notes which records it changed, so no write waits for analysis, and a record that changes often is read
// once for many changes. A worker reads them soon after. A search first reads any that are left, so it finds every
// acknowledged write. After a start or a snapshot the worker reads every record, and only searches wait for that.
package live

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// Feature keeps the index of every declared source.
var Feature = op.Feature{Observers: []func(*op.Member) op.Observer{followers.Observer}}

// Source says what one index holds.
type Source struct {
	// All yields every record that may have documents.
	All func(tx *op.Tx) iter.Seq[table.Ref]
	// Changed yields the records whose documents an entry may have changed. It holds up the log.
	Changed func(effects op.Effects) iter.Seq[table.Ref]
	// Read returns a record's documents, or none if it has gone or is not to be found. Its Tx is the server's.
	Read func(tx *op.Tx, ref table.Ref) []search.Document
	// Twinned, if set, names the only table whose documents have twins, so that a search for twins reads no other's changes.
	Twinned string

	number int
	exact  bool // it is a Definition's, so its replica keeps a history
}

var sources []*Source

// Declare gives every member an index of the source. Call it before any member starts.
func Declare(s Source) *Source {
	s.number = len(sources)
	sources = append(sources, &s)
	return &s
}

var languageOf = func(*op.Tx) search.Language { return search.English }

// DeclareLanguage says where the cluster's language is kept. A change of it builds every index again.
func DeclareLanguage(of func(*op.Tx) search.Language) { languageOf = of }
