package custody_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// cleaning is long work, like an erasure's, of which each step is larger than a batch. It goes on until its ward is closed.
var cleaning = table.NewStepper("test.cleaning", func(tx *op.Tx, name string) (more bool) {
	if more = wards.Has(tx, name); more {
		wards.Put(tx, name, ward{strings.Repeat("x", 600<<10)})
	}
	return more
})

func init() {
	catalog.Extra = append(catalog.Extra, op.Feature{Rows: []*op.Row{
		wardRow("ward.clean", func(tx *op.Tx, in bedInput) op.None { cleaning.Set(tx, in.Ward, tx.Now()); return op.None{} }),
	}})
}

func TestWritersHaveTheirTurnBetweenTheLargeStepsOfLongWork(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for _, operation := range []string{"ward.open", "ward.clean", "ward.close"} {
		s.Do(s.Admin, operation, `{"ward":"w"}`)
	}
}
