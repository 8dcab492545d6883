package node_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each part of the source, the other parts that it may import. A part
// is a folder with all that is below it. Those in node/internal go by their last name.
var mayImport = func() map[string][]string {
	var (
		basics   = []string{"codec", "retry", "spelling", "tiers"}
		upToOp   = append([]string{"op", "ttlstore"}, basics...)
		upToData = append([]string{"search", "table"}, upToOp...)
		upToCore = append([]string{"core", "datadir", "modelapi", "replicate"}, upToData...)
		features = append([]string{"team", "govern", "custody", "redis"}, upToCore...)
		server   = append([]string{"catalog", "door", "engine", "metrics", "runner", "node/client"}, features...)
	)
	return map[string][]string{
		// These stand alone, or are linked into users' programs.
		"tiers":       {},
		"ttlstore":    {},
		"replicate":   {"ttlstore/bolttx", "ttlstore/durable"},
		"node/client": {"codec/duration", "retry"},

		"codec":      {},
		"modelapi":   {"codec"},
		"retry":      {"replicate/pulse"},
		"spelling":   {},
		"subprocess": {},
		"datadir":    {"replicate", "ttlstore/boltfile", "ttlstore/durable", "ttlstore/sparse"},
		"op":         upToOp,
		"redisproto": upToOp,
		"table":      upToOp,
		"search":     upToData,
		"core":       upToCore,
		"engine":     upToCore,

		"team":    upToCore,
		"govern":  upToCore,
		"custody": upToCore,
		"redis":   append([]string{"redisproto"}, upToCore...),
		"catalog": features,

		"door":      append([]string{"op", "redisproto"}, basics...),
		"runner":    append([]string{"op", "modelapi", "node/client", "subprocess"}, basics...),
		"reference": {"op", "redisproto"},
		"metrics":   append([]string{"door", "engine", "redisproto"}, upToCore...),

		// Only node may import format1, so that the migration can be removed in one piece.
		"format1":  features,
		"node":     append([]string{"format1"}, server...),
		"node/cli": append([]string{"node", "redisproto", "reference", "subprocess"}, server...),

		"node/mkclients": {"catalog", "reference"},
	}
}()

// unlayered are the programs and the helpers of tests, which may import anything but format1.
var unlayered = []string{"cmd", "packaging", "fuzz", "suite", "testing"}

// partOf returns a package's part, and its path in the same terms.
func partOf(importPath string) (part, path string) {
	path = strings.TrimPrefix(strings.TrimPrefix(importPath, "folkmoot/"), "node/internal/")
	names := strings.Split(path, "/")
	if strings.HasSuffix(path, "test") { // such as nodetest
		return "testing", path
	}
	if names[0] == "node" && len(names) > 1 {
		return "node/" + names[1], path
	}
	return names[0], path
}

func TestPackagesImportOnlyWhatTheirLayerAllows(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "folkmoot/...").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list found no packages: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		imports := strings.Fields(line)
		from, _ := partOf(imports[0])
		allowed, layered := mayImport[from]
		if !layered && !slices.Contains(unlayered, from) {
			t.Errorf("%s is in no layer; add it to mayImport", imports[0])
		}
		if top := strings.Split(imports[0], "/")[1]; !slices.Contains([]string{"cmd", "node", "packaging", "replicate", "ttlstore", "tiers"}, top) {
			t.Errorf("%s is in a new top-level folder", imports[0])
		}
		for _, imported := range imports[1:] {
			to, path := partOf(imported)
			switch {
			case !strings.HasPrefix(imported, "folkmoot/") || to == from:
			case slices.Contains(allowed, to) || slices.Contains(allowed, path):
			case layered || to == "format1":
				t.Errorf("%s imports %s", imports[0], imported)
			}
		}
	}
}

func TestTheEmbeddingGuideQuotesTheExample(t *testing.T) {
	t.Parallel()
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

// go-redis alone would take a quarter of the time of a cold build.
func TestOnlyTestsAndToolsLinkGoRedis(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "folkmoot/cmd/folkmoot").Output()
	if err != nil || strings.Contains(string(linked), "github.com/redis/go-redis") {
		t.Errorf("the program links go-redis, or cannot be listed (%v)", err)
	}
}
