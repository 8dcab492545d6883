package keyspace

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

func randomBytes(dice *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(1 + dice.IntN(255))
	}
	return data
}

func TestAPatchedStringMatchesAPlainOne(t *testing.T) {
	for seed := range uint64(20) {
		dice, tx := rand.New(rand.NewPCG(seed, 0)), begin(t)
		// upTo favours small numbers, and those at the ends of pages.
		upTo := func(most int) int {
			n := dice.IntN(1 + most>>dice.IntN(12))
			return []int{n, roundDown(n, pageBytes), max(roundDown(n, pageBytes)-1, 0)}[dice.IntN(3)]
		}
		want := randomBytes(dice, upTo(2*maxWholeBytes))
		key := Selected(tx).Write([]byte("k"), String)
		if err := key.Put("set", String, slices.Clone(want), op.Never); err != nil {
			t.Fatal(err)
		}
		for step := range 60 {
			p := Patch{[]int{len(want), len(want) + upTo(9000), upTo(len(want))}[dice.IntN(3)], randomBytes(dice, upTo(40_000))}
			want = append(want, make([]byte, max(p.Offset+len(p.Data)-len(want), 0))...)
			copy(want[p.Offset:], p.Data)
			if err := key.Patch("setrange", p); err != nil {
				t.Fatal(err)
			}
			from := dice.IntN(len(want) + 1)
			to := from + upTo(70_000)
			part := slices.Concat(slices.Collect(key.Pieces(from, to))...)
			if key.Size() != len(want) || !bytes.Equal(key.Value(), want) || !bytes.Equal(part, want[from:min(to, len(want))]) {
				t.Fatalf("seed %d, step %d: the string differs after %d bytes at %d", seed, step, len(p.Data), p.Offset)
			}
		}
		end := 0
		for chunk := range elements.Ascend(tx, table.All) {
			start := key.chunks().offsetOf(chunk)
			if start < end || start%chunk.Size != 0 {
				t.Fatalf("seed %d: a chunk of %d bytes starts at %d, and the one before ends at %d", seed, chunk.Size, start, end)
			}
			end = start + chunk.Size
		}
	}
}

func TestAChangeToALongStringWritesLittleMoreThanItself(t *testing.T) {
	const size, changes = 4 << 20, 2000
	dice, tx := rand.New(rand.NewPCG(1, 0)), begin(t)
	key := Selected(tx).Write([]byte("k"), String)
	if err := key.Put("set", String, make([]byte, size), op.Never); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name       string
		offset     func() int
		bytes      int
		mostLogged int
	}{
		{"a word at the end", key.Size, 4, pageBytes},
		{"a paragraph at the end", key.Size, 1000, 3000},
		{"a byte in the middle", func() int { return size/2 + dice.IntN(maxChunkBytes) }, 1, 3 * pageBytes},
		{"a byte far past the end", func() int { return key.Size() + 3000 }, 1, 3 * pageBytes},
	} {
		before := len(tx.Writer().Changes())
		for range changes {
			if err := key.Patch("setrange", Patch{c.offset(), randomBytes(dice, c.bytes)}); err != nil {
				t.Fatal(err)
			}
		}
		if each := (len(tx.Writer().Changes()) - before) / changes; each > c.mostLogged {
			t.Errorf("%s logs %d bytes", c.name, each)
		}
	}
}

func TestAppendedPagesAreMerged(t *testing.T) {
	tx := begin(t)
	key := Selected(tx).Write([]byte("k"), String)
	for key.Size() < 25*mergedBytes {
		if err := key.Patch("append", Patch{key.Size(), []byte("ten bytes.")}); err != nil {
			t.Fatal(err)
		}
	}
	if n := elements.Count(tx, table.All); n != 25 {
		t.Errorf("the string has %d chunks", n)
	}
}

func TestAWholeStringOfFormat1IsSplitWhenItIsPatched(t *testing.T) {
	scope, tx := beginScope(t)
	db, want := Selected(tx), randomBytes(rand.New(rand.NewPCG(1, 0)), 16*maxWholeBytes)
	keys.Put(tx, db.prefix+"k", slices.Clone(want), uint64(String), op.Never)
	key := db.Write([]byte("k"), String)
	if err := key.Patch("append", Patch{key.Size(), []byte("end")}); err != nil {
		t.Fatal(err)
	}
	if !key.IsChunked() || !bytes.Equal(key.Value(), append(want, "end"...)) {
		t.Error("the string is whole still, or differs")
	}
	Erase(tx, key.path)
	sweep(scope, tx)
	if left := elements.Count(tx, table.All); left != 0 {
		t.Errorf("its erasure left %d chunks", left)
	}
}
