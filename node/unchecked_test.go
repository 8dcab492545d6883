package node_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// A read that no guard judges, and that the audit trail does not note, must be one that somebody has thought about.
func TestEveryUncheckedReadIsListedWithItsReason(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile("testdata/unchecked.txt")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for line := range strings.Lines(string(list)) {
		if place, reason, _ := strings.Cut(line, ": "); strings.TrimSpace(reason) != "" && line[0] != '#' {
			listed = append(listed, place)
		}
	}
	nodetest.WantSame(t, uncheckedPlaces(t), listed,
		"%s reads records unchecked; use Get, or give the reason in testdata/unchecked.txt", "%s is listed, and makes no unchecked read")
}

// uncheckedPlaces returns the folder and name of each declaration that can read past the record layer's check.
func uncheckedPlaces(t *testing.T) (places []string) {
	err := filepath.WalkDir("internal", func(path string, _ fs.DirEntry, err error) error {
		dir := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "internal/")
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || slices.Contains([]string{"table", "op", "format1"}, dir) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		var name string
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				name = n.Name.Name
			case *ast.ValueSpec:
				if !insideFunction(file, n) {
					name = n.Names[0].Name
				}
			case *ast.SelectorExpr:
				owner, _ := n.X.(*ast.Ident)
				raw := owner != nil && owner.Name == "tx" && n.Sel.Name == "View" && dir != "engine"
				if raw || n.Sel.Name == "AsServer" || strings.HasSuffix(n.Sel.Name, "Unchecked") {
					places = append(places, dir+" "+name)
				}
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

func insideFunction(file *ast.File, spec *ast.ValueSpec) bool {
	return !slices.ContainsFunc(file.Decls, func(d ast.Decl) bool {
		general, ok := d.(*ast.GenDecl)
		return ok && slices.Contains(general.Specs, ast.Spec(spec))
	})
}
