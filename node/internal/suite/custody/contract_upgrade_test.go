package custody_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

// The file is an export of format 1. Its contract has `writes: [chart/**, "team:notes.md"]` and `appends: [psych/]`.
func TestAStoredContractThatApplyWouldRefuseStaysInForce(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("testdata/slips-format1.jsonl")
	nodetest.Must(t, err)
	s := startSite(t)
	s.load(string(file), export.Options{})
	s.Restart()

	outsider := s.Agent("outsider", "contributor")
	for _, path := range []string{"chart/ann.md", "team:notes.md"} {
		s.WantError(outsider, "doc.write", nodetest.Object("path", path, "content", "x"), "denied", "its writer is doctor")
	}
	s.WantError(outsider, "doc.write", `{"path":"psych/ann.md","content":"x"}`, "denied", "only doctor appends")
	shown := s.Do(s.Admin, "contract.show", ``)
	for _, warnings := range []any{shown["warnings"], s.Do(s.Admin, "doctor", ``)["findings"]} {
		if !strings.Contains(fmt.Sprint(warnings), `line 4: "psych/" ends with a slash`) {
			t.Errorf("no warning of line 4 in %v", warnings)
		}
	}
	s.WantError(s.Admin, "contract.apply", nodetest.Object("content", shown["content"]), "invalid", "line 4")
}
