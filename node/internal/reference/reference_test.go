package reference_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/reference"
)

var rewrite = flag.Bool("rewrite", false, "write docs/reference.md from the operation table")

func TestPageIsCurrent(t *testing.T) {
	const path = "../../../docs/reference.md"
	want := reference.Markdown(catalog.New())
	if *rewrite {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Error("docs/reference.md is behind the table; run: go test ./node/internal/reference -rewrite")
	}
}

func TestRowsDescribeThemselves(t *testing.T) {
	for _, row := range catalog.New().Rows {
		if row.Help == "" {
			t.Errorf("%s has no help", row.Name)
		}
		if row.Native == nil {
			if row.Redis.Group == "" {
				t.Errorf("%s has no group", row.Name)
			}
			continue
		}
		for _, f := range row.Native.Input {
			if f.Help == "" {
				t.Errorf("%s: the field %s has no help", row.Name, f.Name)
			}
		}
		for _, name := range row.Columns {
			if !slices.ContainsFunc(row.Native.Output[0].Fields, func(f op.Field) bool { return f.Name == name }) {
				t.Errorf("%s: Columns names %q, which is not a field of its items", row.Name, name)
			}
		}
		named := slices.Clone(row.Args)
		if _, field, ok := strings.Cut(row.Resource, ":"); ok {
			named = append(named, field)
		}
		for _, name := range named {
			if !slices.ContainsFunc(row.Native.Input, func(f op.Field) bool { return f.Name == name }) {
				t.Errorf("%s: Args or Resource names %q, which is not a field of its input", row.Name, name)
			}
		}
	}
}
