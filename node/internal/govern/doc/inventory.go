package doc

import (
	"iter"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

func init() {
	contracts.ListNames(contract.Document, func(tx *op.Tx, prefix string) iter.Seq[string] {
		return heads.Keys(tx, table.Prefix(prefix))
	})
	contracts.ListHeadings(headingsOf)
}

func headingsOf(tx *op.Tx, path string) (headings []string, size int) {
	h, _ := heads.GetUnchecked(tx, path)
	text := textAt(tx, path, h, h.Version)
	o, _ := markdown.Parse(text) // a stored text is within the limits
	for _, b := range o.Blocks {
		if b.Level > 0 {
			headings = append(headings, b.Heading())
		}
	}
	return headings, len(text)
}
