//go:build real

package team_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// python runs a script beside a library's three exports, and returns what it prints.
func python(t *testing.T, m *nodetest.Member, script string) string {
	t.Helper()
	dir := t.TempDir()
	for format, name := range map[string]string{"json": "library.json", "yaml": "library.yaml", "python": "library.py"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(exportOf(m, format)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), "python3", "-W", "error::SyntaxWarning", "-c", script)
	command.Dir, command.Stderr = dir, os.Stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("python3: %v", err)
	}
	return string(out)
}

func TestRealPythonExportIsOnlyData(t *testing.T) {
	got := python(t, livedInLibrary(t), `
import ast, json, library
for statement in ast.parse(open("library.py", "rb").read()).body:
    ast.literal_eval(statement.value)
print(len(library.PATTERNS), repr(library.PATTERNS) == repr(json.load(open("library.json", "rb"))["patterns"]))`)
	if got != "3 True\n" {
		t.Errorf("the module against the JSON export: %s", got)
	}
}

func TestRealPyYAMLReadsAndRewritesTheLibrary(t *testing.T) {
	from, to := livedInLibrary(t), nodetest.Start(t)
	script := `
import datetime, json, yaml
library = yaml.safe_load(open("library.yaml", "rb"))
assert library == json.load(open("library.json", "rb"))
a = library["patterns"][0]
a["history"][0]["context"] = a["context"]
a["staged_at"] = datetime.datetime.fromisoformat(a["staged_at"].replace("Z", "+00:00"))
print(yaml.safe_dump(library, sort_keys=False, indent=4, explicit_start=True))`
	to.Want(to.Admin, "pattern.import", importing(python(t, from, script)), `{"imported":3}`)
	// Python respells numbers, so the two libraries are compared as it sees them.
	const asPythonSees = `import json; print(json.load(open("library.json", "rb")))`
	if got, want := python(t, to, asPythonSees), python(t, from, asPythonSees); got != want {
		t.Errorf("the library changed:\n%s\nwant:\n%s", got, want)
	}
}
