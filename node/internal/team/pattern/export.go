package pattern

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern/format"
	"folkmoot/tiers"
)

var exportOp = op.Read(op.Spec{
	Name: "pattern.export",
	Help: "Write out the library, active and deprecated, with its history, provenance and outcomes.",
	Tier: tiers.Observer, Resource: "pattern",
}, export)

type exportInput struct {
	Format format.Format `json:"format,omitempty" choices:"json,yaml,python" help:"what to write (default json)"`
	Paged  bool          `json:"paged,omitempty" help:"give the first page of a library that is too large for one file"`
	After  string        `json:"after,omitempty" help:"go on from the next of an earlier page"`
	Limit  int           `json:"limit,omitempty" help:"the most patterns on a page"`
}

type exported struct {
	Format   format.Format `json:"format"`
	Content  string        `json:"content" help:"a whole file"`
	Patterns int           `json:"patterns"`
	Next     string        `json:"next" help:"empty on the last page"`
}

func export(tx *op.Tx, in exportInput) (exported, error) {
	if in.Limit < 0 {
		return exported{}, op.Invalid("limit must be at least 1")
	}
	out := exported{Format: cmp.Or(in.Format, format.JSON)}
	limit := maxFileBytes(tx)
	var items []string
	var last string
	var bytes, entries int
	for _, p := range byStatus.FindAny(tx, []string{string(Active), string(Deprecated)}, in.After) {
		f, whole := file(tx, p, limit)
		item, err := out.Format.Item(f)
		if err != nil {
			return exported{}, err
		}
		bytes, entries = bytes+len(item), entries+f.entries()
		// A page leaves room, so that it still fits once another tool has laid it out.
		if len(items) > 0 && (!whole || bytes > limit*3/4 || entries > maxEntries(tx) || len(items) == in.Limit) {
			out.Next = last
			break
		}
		if !whole || bytes > limit-fileHeadBytes || entries > maxEntries(tx) {
			return exported{}, op.TooLarge(
				"%s and its history are more than one import takes; raise --max-value-size on both nodes, or leave it out with after %[1]s",
				p.ID)
		}
		items, last = append(items, item), p.ID
	}
	if out.Next != "" && !in.Paged && in.After == "" && in.Limit == 0 {
		return exported{}, op.TooLarge(
			"the library is too large for one file, which would end after %d patterns; pass paged for the first page, then each page's next as after",
			len(items))
	}
	out.Content, out.Patterns = out.Format.File(items, out.Next), len(items)
	return out, nil
}

const fileHeadBytes = 256

// file gathers all of the current pattern p. It stops, and is not whole, once the history is past maxBytes.
func file(tx *op.Tx, p Pattern, maxBytes int) (f filed, whole bool) {
	f = filed{ID: op.Name(p.ID), filedVersion: p.filed()}
	for _, earlier := range past.Scan(tx, table.Prefix(p.ID+"/")) {
		if maxBytes -= len(earlier.Code) + len(earlier.Context) + len(earlier.Description) + len(earlier.Reasoning) + len(earlier.Embedding); maxBytes < 0 {
			return filed{}, false
		}
		f.History = append(f.History, earlier.filed())
	}
	var reports []Outcome
	for _, o := range outcomes.Scan(tx, table.Prefix(p.ID+"/")) {
		reports = append(reports, o.Outcome)
	}
	slices.SortFunc(reports, func(a, b Outcome) int { return cmp.Compare(a.Number, b.Number) })
	for _, o := range reports {
		f.Outcomes = append(f.Outcomes, o.filed())
	}
	return f, true
}
