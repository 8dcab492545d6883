package redisproto

import (
	"testing"

	"folkmoot/node/internal/op"
)

func TestResolvingACommandAllocatesNothing(t *testing.T) {
	get := Command(op.Spec{Name: "get"}, Syntax{Arity: 2}, nil)
	catalog, words := op.NewCatalog(op.Feature{Rows: []*op.Row{get}}), [][]byte{[]byte("GET"), []byte("key")}
	allocations := testing.AllocsPerRun(100, func() {
		if row, _, err := Resolve(catalog, words); row != get {
			t.Fatalf("GET resolved to %v, %v", row, err)
		}
	})
	if allocations != 0 {
		t.Errorf("it took %v allocations", allocations)
	}
}
