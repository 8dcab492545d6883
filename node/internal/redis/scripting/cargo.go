package scripting

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Cargo is the function libraries, and the scripts that were loaded. Those that EVAL left are only a cache.
var Cargo = []*op.Cargo{
	op.CarryAs("library", op.Porter[carriedLibrary]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return libraries.Keys(tx, table.All) },
		Get: func(tx *op.Tx, name string) (carriedLibrary, op.Instant, bool) {
			l, found := libraries.Look(tx, name)
			return carriedLibrary{l.Owner, l.Functions, codec.Text(codeOf(tx, name))}, op.Never, found
		},
		Taken: func(tx *op.Tx, _ string, l carriedLibrary) bool {
			return slices.ContainsFunc(l.Functions, func(f function) bool {
				_, taken := functionHomes.Get(tx, strings.ToLower(f.Name))
				return taken
			})
		},
		Put: restoreLibrary,
	}),
	op.CarryAs("script", op.Porter[codec.Text]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return scripts.Names(tx, table.All) },
		Key:  func(source codec.Text) string { return sha1Hex([]byte(source)) },
		Get: func(tx *op.Tx, sha string) (codec.Text, op.Instant, bool) {
			record, found := scripts.Get(tx, sha)
			return codec.Text(tx.Value(record)), op.Never, found && record.Tag == 0
		},
		Put: func(tx *op.Tx, sha string, source codec.Text, _ op.Instant) error {
			if !remember(tx, sha, []byte(source), true) {
				return op.TooLarge("there is room for %d loaded scripts and %d MiB of them; make some with SCRIPT FLUSH", maxScripts, maxScriptBytes>>20)
			}
			return nil
		},
	}),
}

type carriedLibrary struct {
	Owner     string     `json:"owner"`
	Functions []function `json:"functions"`
	Code      codec.Text `json:"code"`
}

// restoreLibrary runs none of the code.
func restoreLibrary(tx *op.Tx, name string, l carriedLibrary, _ op.Instant) error {
	for _, f := range l.Functions {
		functionHomes.Put(tx, strings.ToLower(f.Name), []byte(name), 0, op.Never)
	}
	number, _ := identity.NumberOf(tx, l.Owner) // without its owner, only a steward can change it
	libraries.Put(tx, name, library{Owner: l.Owner, OwnerNumber: number, Functions: l.Functions})
	libraryCode.Put(tx, name, []byte(l.Code), 0, op.Never)
	return checkLibraryLimits(tx)
}
