package reference_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
)

var rewrite = flag.Bool("rewrite", false, "write docs/reference.md from the operation table")

func TestPageIsCurrent(t *testing.T) {
	const path = "../../../docs/reference.md"
	want := markdown(catalog.New(resp.Feature))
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
	for _, row := range catalog.New(resp.Feature).Rows {
		if row.Help == "" {
			t.Errorf("%s has no help", row.Name)
		}
		if row.Native == nil {
			if redisproto.SyntaxOf(row).Group == "" {
				t.Errorf("%s has no group", row.Name)
			}
			continue
		}
		for _, f := range row.Native.Input {
			if f.Help == "" {
				t.Errorf("%s: the field %s has no help", row.Name, f.Name)
			}
		}
		_, field, named := strings.Cut(row.Resource, ":")
		if named && !slices.ContainsFunc(row.Native.Input, func(f op.Field) bool { return f.Name == field }) {
			t.Errorf("%s: Resource names %q, which is not a field of its input", row.Name, field)
		}
	}
}
