package reference_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/reference/typed"
)

func TestTheTypedClientsHaveEveryOperation(t *testing.T) {
	rows := catalog.New().Rows
	files, err := typed.Generate(rows)
	if err != nil {
		t.Fatal(err)
	}
	for path, lists := range map[string][2]string{
		"python/folkmoot/_operations.py": {"READS = ", "WRITES = "},
		"typescript/src/operations.js":   {"const reads = ", "const writes = "},
	} {
		text := string(files[path])
		listed := func(list, name string) bool {
			_, line, _ := strings.Cut(text, list)
			line, _, _ = strings.Cut(line, "\n")
			return strings.Contains(line, `"`+name+`"`)
		}
		for _, row := range rows {
			if row.Native == nil {
				continue
			}
			if !strings.Contains(text, `.call("`+row.Name+`"`) {
				t.Errorf("%s has no method for %s", path, row.Name)
			}
			if listed(lists[0], row.Name) == row.Writes || listed(lists[1], row.Name) != row.Writes {
				t.Errorf("%s is wrong about whether %s writes", path, row.Name)
			}
		}
	}
}

type awkwardInput struct {
	From    string `json:"from" help:"ends */ here \"\"\" @deprecated \\"`
	Timeout int    `json:"timeout,omitempty" help:"two\nlines"`
}

func awkwardRow(name string) *op.Row {
	return op.Read(op.Spec{Name: name, Help: "Locks src/**/*.go.\nimport os"}, func(*op.Tx, awkwardInput) (op.None, error) {
		return op.None{}, nil
	})
}

func TestHelpStaysTextInTheTypedClients(t *testing.T) {
	files, err := typed.Generate([]*op.Row{awkwardRow("note.import")})
	if err != nil {
		t.Fatal(err)
	}
	for path, wanted := range map[string][]string{
		"python/folkmoot/_operations.py": {
			`"Locks src/**/*.go.\nimport os\n\nArgs:\n    from_: ends */ here \"\"\" @deprecated \\\n    timeout_: two\nlines\n`,
			"def import_(", `"from": from_`, `"timeout": timeout_`,
		},
		"python/folkmoot/types.py":       {`    "two\nlines"`},
		"typescript/src/operations.d.ts": {`/** Locks src/**\/*.go. import os */`},
		"typescript/src/types.d.ts":      {`/** ends *\/ here """ &#64;deprecated \ */`, `/** two lines */`},
	} {
		for _, want := range wanted {
			if !strings.Contains(string(files[path]), want) {
				t.Errorf("%s lacks %s:\n%s", path, want, files[path])
			}
		}
	}
}

func TestANameThatTheTypedClientsCannotUseIsRefused(t *testing.T) {
	for name, want := range map[string]string{"claim.add": "two things named claim", "note.add-one": `cannot use the name "add-one"`} {
		if _, err := typed.Generate([]*op.Row{awkwardRow(name)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
