package keyspace

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"folkmoot/node/internal/table"
)

func TestAnEditedDocumentIsWholeAndLeavesNoOtherPiece(t *testing.T) {
	dice, tx := rand.New(rand.NewPCG(1, 0)), begin(t)
	key := Selected(tx).Write([]byte("k"), JSON)
	want := randomBytes(dice, 2*maxWholeDocumentBytes)
	for step := range 400 {
		from := []int{0, len(want), dice.IntN(len(want))}[dice.IntN(3)]
		to := min(from+dice.IntN(30_000)>>dice.IntN(16), len(want))
		want = slices.Concat(want[:from], randomBytes(dice, 1+dice.IntN(20_000)>>dice.IntN(16)), want[to:])
		if err := key.PutDocument("json.set", want, false); err != nil {
			t.Fatal(err)
		}
		if key.Type() != JSON || key.Size() != len(want) || !bytes.Equal(key.Value(), want) {
			t.Fatalf("step %d: the document differs after an edit at %d", step, from)
		}
		stored := 0
		for piece := range elements.Ascend(tx, table.All) {
			if stored += piece.Size; piece.Size < minDocumentPieceBytes || piece.Size > maxDocumentPieceBytes {
				t.Fatalf("step %d: a piece has %d bytes", step, piece.Size)
			}
		}
		if isWhole := len(want) <= maxWholeDocumentBytes; isWhole && stored != 0 || !isWhole && stored != len(want) {
			t.Fatalf("step %d: a document of %d bytes has %d in pieces", step, len(want), stored)
		}
	}
}

func TestASmallEditToALongDocumentLogsLittle(t *testing.T) {
	dice, tx := rand.New(rand.NewPCG(1, 0)), begin(t)
	key := Selected(tx).Write([]byte("k"), JSON)
	text := randomBytes(dice, 1<<20)
	for step := range 20 {
		before := len(tx.Writer().Changes())
		text = slices.Insert(slices.Clone(text), dice.IntN(len(text)), 0)
		if err := key.PutDocument("json.set", text, false); err != nil {
			t.Fatal(err)
		}
		if logged := len(tx.Writer().Changes()) - before; step > 0 && logged > 2*maxDocumentPieceBytes {
			t.Fatalf("one more byte logs %d", logged)
		}
	}
}
