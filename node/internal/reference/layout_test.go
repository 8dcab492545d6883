package reference

import (
	"slices"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
)

func TestLayoutsNameOnlyWhatExists(t *testing.T) {
	rows := catalog.New()
	for name := range layouts {
		row := rows.Row(name)
		if row == nil || row.Native == nil {
			t.Errorf("%s has a layout, but is not a native operation", name)
			continue
		}
		check := func(fields []op.Field, wanted ...string) {
			for _, want := range wanted {
				if want != "" && !slices.ContainsFunc(fields, func(f op.Field) bool { return f.Name == want }) {
					t.Errorf("the layout of %s names %q, which is not one of its fields", name, want)
				}
			}
		}
		layout := LayoutOf(row)
		check(row.Native.Input, append(layout.Args, layout.File)...)
		check(row.Native.Output, layout.Prints)
		if len(layout.Columns) > 0 {
			check(row.Native.Output[0].Fields, layout.Columns...)
		}
	}
}
