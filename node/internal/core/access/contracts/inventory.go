package contracts

import (
	"iter"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// maxOutlinedBytes bounds the text that one apply parses for its headings.
const maxOutlinedBytes = 8 << 20

// Names yields the names of what exists, of those that start with a prefix. It may repeat one.
type Names func(tx *op.Tx, prefix string) iter.Seq[string]

// Outline returns a document's headings, and the size of its text.
type Outline func(tx *op.Tx, path string) (headings []string, size int)

// Features supply these, so that contract.apply can report the rules that match nothing.
// Only a human steward runs that, so they need judge no read.
var (
	namesOf   = map[contract.Kind]Names{contract.Memory: identity.Names}
	outlineOf Outline
)

// ListNames says how to find what exists of one kind. Call it from init.
func ListNames(kind contract.Kind, names Names) { namesOf[kind] = names }

// ListHeadings says how to find a document's headings. Call it from init.
func ListHeadings(outline Outline) { outlineOf = outline }

func inventory(tx *op.Tx) contract.Inventory {
	outlined := 0
	return contract.Inventory{
		Names: func(kind contract.Kind, prefix string) iter.Seq[string] { return namesOf[kind](tx, prefix) },
		Headings: func(path string) ([]string, bool) {
			if outlined > maxOutlinedBytes {
				return nil, false
			}
			headings, size := outlineOf(tx, path)
			outlined += size
			return headings, true
		},
	}
}
