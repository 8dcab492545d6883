package doc

import (
	"fmt"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var (
	// These are keyed by path.
	heads    = table.New[head]("doc")
	texts    = table.New[delta]("doc.text") // the current one, whole
	mendings = table.New[mending]("doc.mending")
	traces   = table.New[trace]("doc.trace")

	// These are keyed by versionKey.
	entries       = table.New[entry]("doc.version")
	deltas        = table.New[delta]("doc.delta")
	versionTraces = table.New[versionTrace]("doc.version.trace")
)

// A document is exported whole, since each version is stored as its difference from the one before.
// The deltas are declared last, and so come last, which is how headOf knows that an import has brought it all.
func init() {
	table.Declare(heads, table.Spec[head]{
		Kind: "documents", SelfJudged: true,
		Divisible: true, Mend: mender(heads), Shared: sharedLines, AlsoErases: erasesPath,
	})
	declarePart(texts, table.Spec[delta]{Kind: "document_texts", Text: func(d delta) []string { return []string{d.Text} }})
	declarePart(entries, table.Spec[entry]{
		Kind:       "document_versions",
		Author:     func(e entry) string { return e.UpdatedBy },
		Text:       func(e entry) []string { return []string{e.Reason} },
		SelfJudged: true,
	})
	declarePart(deltas, table.Spec[delta]{Kind: "document_texts"})
	table.ExportAs(deltas, table.Form[delta]{
		Labels: func(d delta) []op.Label { return d.With() },
		Get:    deltas.GetUnchecked,
		Put: func(tx *op.Tx, key string, d delta, _ op.Instant) error {
			deltas.Put(tx, key, d)
			return TraceVersion(tx, key)
		},
	})
	derived := table.Export{Never: "an import works it out from the versions"}
	table.Declare(traces, table.Spec[trace]{Export: derived})
	table.Declare(versionTraces, table.Spec[versionTrace]{Export: derived})
	table.Declare(mendings, table.Spec[mending]{
		Labels: func(m mending) []op.Label { return m.For },
		Mend:   mender(mendings),
		Export: table.Export{Never: "no export is taken during an erasure"},
	})
	table.Announce("doc", announced, entries)
}

func declarePart[T any](t table.Table[T], spec table.Spec[T]) {
	spec.Parent, spec.ParentKey = heads, func(key string, _ T) string { return pathOf(key) }
	spec.Mend, spec.Export = mender(t), table.Export{Inner: true}
	table.Declare(t, spec)
}

// versionKey is in exports, so it is not table.Sortable. No path has a #.
func versionKey(path string, version int) string { return fmt.Sprintf("%s#%07d", path, version) }

func pathOf(key string) string { return strings.SplitN(key, "#", 2)[0] }

var errArriving = op.Unavailable("an import has yet to bring all of this document; wait for it, or run it again if it was interrupted")

// headOf refuses a document that an erasure or an import has yet to finish with.
// It tells the audit trail of no subject, since the caller may come to see nothing of them.
func headOf(tx *op.Tx, path string) head {
	if table.Erasing(tx) != nil && (mendings.Has(tx, path) || entries.AnyErasing(tx, table.Prefix(path+"#"))) {
		panic(op.Abort{Err: table.ErrErasing})
	}
	h, found := heads.GetUnchecked(tx, path)
	if found && !deltas.Has(tx, versionKey(path, h.Version)) {
		panic(op.Abort{Err: errArriving})
	}
	return h
}
