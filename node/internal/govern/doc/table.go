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
	texts    = table.New[delta]("doc.text") // the current one, whole, unless there is a tail
	mendings = table.New[mending]("doc.mending")
	traces   = table.New[trace]("doc.trace")

	// So are these, which a document has only while it is appended to. See tail.
	tails         = table.New[tail]("doc.tail")
	earlierHeads  = table.New[head]("doc.earlier")
	earlierTraces = table.New[trace]("doc.earlier.trace")

	// These are keyed by versionKey.
	entries       = table.New[entry]("doc.version")
	deltas        = table.New[delta]("doc.delta")
	versionTraces = table.New[versionTrace]("doc.version.trace")
)

// A document is exported whole, since each version is stored as its difference from the one before.
// The deltas are declared last, and so come last, which is how storedHead knows that an import has brought it all.
func init() {
	table.Declare(heads, table.Spec[head]{
		Kind: "documents", SelfJudged: true, Recall: recall,
		Divisible: true, Mend: mender(heads), Shared: sharedLines, AlsoErases: erasesPath,
	})
	declarePart(texts, table.Spec[delta]{Kind: "document_texts"})
	declarePart(entries, table.Spec[entry]{
		Kind:       "document_versions",
		Author:     func(e entry) string { return e.UpdatedBy },
		SelfJudged: true,
		Bundled:    true,
	})
	declarePart(deltas, table.Spec[delta]{Kind: "document_texts", Bundled: true})
	exportSettled()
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
	table.Declare(versionTraces, table.Spec[versionTrace]{Export: derived, Bundled: true})
	merged := table.Export{Never: "an export has each document as it would be with no tail"}
	table.Declare(tails, table.Spec[tail]{Kind: "document_texts", Mend: mender(tails), Divisible: true, Export: merged})
	table.Declare(earlierHeads, table.Spec[head]{Export: merged})
	table.Declare(earlierTraces, table.Spec[trace]{Export: merged})
	table.Declare(mendings, table.Spec[mending]{
		Labels: func(m mending) []op.Label { return m.For },
		Mend:   mender(mendings),
		Export: table.Export{Never: "no export is taken during an erasure"},
	})
	table.Announce("doc", announced, entries)
}

// exportSettled has a head and a text leave as they would be if the document had no tail.
func exportSettled() {
	table.ExportAs(heads, table.Form[head]{
		Labels: func(h head) []op.Label { return h.With() },
		Get: func(tx *op.Tx, path string) (head, bool) {
			h, found := heads.GetUnchecked(tx, path)
			return h.whole(tx, path), found
		},
		Put: func(tx *op.Tx, path string, h head, _ op.Instant) error {
			heads.Put(tx, path, h)
			return nil
		},
	})
	table.ExportAs(texts, table.Form[delta]{
		Labels: func(d delta) []op.Label { return d.With() },
		Get: func(tx *op.Tx, path string) (delta, bool) {
			h, _ := heads.GetUnchecked(tx, path)
			current, found := texts.GetUnchecked(tx, path)
			if tails.Has(tx, path) {
				current.Text, current.About = textAt(tx, path, h, h.Version), h.About
			}
			return current, found
		},
		Put: func(tx *op.Tx, path string, d delta, _ op.Instant) error {
			texts.Put(tx, path, d)
			return nil
		},
	})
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

func headOf(tx *op.Tx, path string) head { return storedHead(tx, path).whole(tx, path) }

// storedHead refuses a document that an erasure or an import has yet to finish with.
// It tells the audit trail of no subject, since the caller may come to see nothing of them.
func storedHead(tx *op.Tx, path string) head {
	if isBeingErased(tx, path) {
		panic(op.Abort{Err: table.ErrErasing})
	}
	h, found := heads.GetUnchecked(tx, path)
	if found && isArriving(tx, path, h) {
		panic(op.Abort{Err: errArriving})
	}
	return h
}

func isBeingErased(tx *op.Tx, path string) bool {
	return table.Erasing(tx) != nil && (mendings.Has(tx, path) || entries.AnyErasing(tx, table.Prefix(path+"#")))
}

func isArriving(tx *op.Tx, path string, h head) bool {
	return !deltas.Has(tx, versionKey(path, h.Version))
}
