package scripting

import (
	"iter"
	"slices"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// An export has the function libraries, and the scripts that were loaded. Those that EVAL left are only a cache.
func init() {
	table.ExportAs(libraries, table.Form[exportedLibrary]{
		Get: func(tx *op.Tx, name string) (exportedLibrary, bool) {
			l, found := libraries.Get(tx, name)
			return exportedLibrary{l.Owner, l.Functions, codec.Text(codeOf(tx, name))}, found
		},
		Taken: func(tx *op.Tx, _ string, l exportedLibrary) bool {
			return slices.ContainsFunc(l.Functions, func(f function) bool { return functionExists(tx, f) })
		},
		Put: restoreLibrary,
	})
	table.AddExport("script", table.Export{}, table.Form[codec.Text]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return scripts.Keys(tx, table.All) },
		Key:  func(source codec.Text) string { return sha1Hex([]byte(source)) },
		Get: func(tx *op.Tx, sha string) (codec.Text, bool) {
			record, found := scripts.Get(tx, sha)
			return codec.Text(tx.Value(record)), found && record.Tag == 0
		},
		Put: func(tx *op.Tx, sha string, source codec.Text, _ op.Instant) error {
			if !remember(tx, sha, []byte(source), true) {
				return op.TooLarge("there is room for %d loaded scripts and %d MiB of them; make some with SCRIPT FLUSH", maxScripts, maxScriptBytes>>20)
			}
			return nil
		},
	})
}

type exportedLibrary struct {
	Owner     string     `json:"owner"`
	Functions []function `json:"functions"`
	Code      codec.Text `json:"code"`
}

// restoreLibrary runs none of the code.
func restoreLibrary(tx *op.Tx, name string, l exportedLibrary, _ op.Instant) error {
	number, _ := identity.NumberOf(tx, l.Owner) // without its owner, only a steward can change it
	libraries.Put(tx, name, library{Owner: l.Owner, OwnerNumber: number, Functions: l.Functions})
	libraryCode.Put(tx, name, []byte(l.Code), 0, op.Never)
	return checkLibraryLimits(tx)
}
