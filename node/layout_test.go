package node_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestPackagesImportOnlyWhatTheirLayerAllows(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "folkmoot/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	const internal = "folkmoot/node/internal/"
	mayImport := map[string][]string{
		"folkmoot/replicate":        {"folkmoot/replicate/", "folkmoot/ttlstore/durable"},
		"folkmoot/node/client":      {internal + "codec/duration", internal + "retry"},
		internal + "retry":          {},
		internal + "codec/duration": {},
		"folkmoot/ttlstore":         {"folkmoot/ttlstore/durable"},
		"folkmoot/tiers":            {"folkmoot/tiers"},
		internal + "door/":          {internal + "door/", internal + "op", internal + "schema", internal + "reply", internal + "glob", internal + "retry", internal + "team/agent/talk", "folkmoot/tiers"},
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		imports := strings.Fields(line)
		for layer, allowed := range mayImport {
			if !strings.HasPrefix(imports[0], layer) {
				continue
			}
			checked++
			for _, imported := range imports[1:] {
				within := func(prefix string) bool { return strings.HasPrefix(imported, prefix) }
				if within("folkmoot/") && !slices.ContainsFunc(allowed, within) {
					t.Errorf("%s imports %s", imports[0], imported)
				}
			}
		}
		if top := strings.Split(imports[0], "/")[1]; !slices.Contains([]string{"cmd", "node", "packaging", "replicate", "ttlstore", "tiers"}, top) {
			t.Errorf("%s is in a new top-level folder", imports[0])
		}
	}
	if checked < len(mayImport) {
		t.Errorf("only %d packages were checked", checked)
	}
}

func TestTheEmbeddingGuideQuotesTheExample(t *testing.T) {
	page, pageErr := os.ReadFile("../docs/embedding.md")
	example, exampleErr := os.ReadFile("example_test.go")
	if pageErr != nil || exampleErr != nil {
		t.Fatal(pageErr, exampleErr)
	}
	_, code, _ := strings.Cut(string(page), "```go\n")
	code, _, found := strings.Cut(code, "```")
	if squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }; !found || !strings.Contains(squeeze(string(example)), squeeze(code)) {
		t.Errorf("example_test.go does not hold:\n%s", code)
	}
}
