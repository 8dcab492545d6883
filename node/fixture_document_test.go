package node_test

import (
	"strings"
	"testing"
)

func TestAnOldDocumentShowsOnlyTheSectionsThatOneNeedsToKnow(t *testing.T) {
	t.Parallel()
	migrated, imported := unpackFixture(t, "full1/bolt"), importFixture(t)
	migrated.start()
	imported.importFile("all.jsonl.gz")
	for _, f := range []*fixture{migrated, imported} {
		added := decodeAnswer(f.run(`admin identity.add {"name":"sam","kind":"agent","tier":"observer"}`))
		f.Values["sam"] = added.(map[string]any)["token"].(string)
		f.want(`admin doc.read {"path":"notes/ward.md"}`, "Quillfeather")
		f.want(`sam doc.read {"path":"notes/ward.md"}`, "Fridays")
		f.want(`sam doc.read {"path":"notes/ward.md","version":1}`, "Twelve")
		for _, call := range []string{`doc.read {"path":"notes/ward.md"}`, `doc.read {"path":"notes/ward.md","version":4}`, `doc.list {}`} {
			if answer := f.run("sam " + call); strings.Contains(answer, "Quillfeather") || strings.Contains(answer, "patient-3") {
				t.Errorf("%s shows a closed section: %s", call, answer)
			}
		}
	}
}
