package keyspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

func itemName(n int) string { return fmt.Sprintf("%06d", n) }

func TestTrimmedItemsNeverShowAndAreSwept(t *testing.T) {
	for seed := range uint64(8) {
		dice := rand.New(rand.NewPCG(seed, 0))
		scope, tx := beginScope(t)
		var want []string
		for step := range 30 {
			c := Selected(tx).WriteCollection([]byte("k"), List)
			if len(want) > 1 && dice.IntN(2) == 0 {
				head := dice.IntN(len(want)) >> dice.IntN(3)
				tail := dice.IntN(len(want)-head) >> dice.IntN(3)
				before := len(tx.Pending().Changes)
				c.Trim(head, tail)
				if logged := len(tx.Pending().Changes) - before; logged > 4*droppedPerStep*32 {
					t.Fatalf("a trim of %d items logs %d bytes", head+tail, logged)
				}
				want = want[head : len(want)-tail]
			} else {
				from := dice.IntN(9000)
				for n := range 1 + dice.IntN(3000)>>dice.IntN(8) {
					c.Put(itemName(from+n), nil, 0)
					want = append(want, itemName(from+n))
				}
				slices.Sort(want)
				want = slices.Compact(want)
			}
			if err := c.Save("ltrim"); err != nil {
				t.Fatal(err)
			}
			if dice.IntN(6) == 0 {
				sweep(scope, tx)
			}
			if problem := differences(Selected(tx).ReadCollection([]byte("k"), List), want, dice); problem != "" {
				t.Fatalf("seed %d, step %d: %s differs", seed, step, problem)
			}
		}
		sweep(scope, tx)
		if n := elements.Count(tx, table.All); n != len(want) || storedGaps.Count(tx, table.All) != 0 {
			t.Errorf("seed %d: %d elements are stored for %d items, with %d gaps", seed, n, len(want), storedGaps.Count(tx, table.All))
		}
	}
}

// differences names the first way of reading the collection that does not give the wanted items.
func differences(c *Collection, want []string, dice *rand.Rand) string {
	names := func(all []Element) (names []string) {
		for _, e := range all {
			names = append(names, e.Name)
		}
		return names
	}
	backward := names(slices.Collect(c.Descend(table.All)))
	slices.Reverse(backward)
	i, name := dice.IntN(len(want)), itemName(dice.IntN(12_000))
	before, has := slices.BinarySearch(want, name)
	switch {
	case c.Len() != len(want):
		return "Len"
	case !slices.Equal(backward, want):
		return "Descend"
	case !slices.Equal(names(slices.Collect(c.Items(i, len(want)-i))), want[i:]):
		return "Items"
	case c.Has(name) != has:
		return "Has"
	case c.Count(table.Span{To: name}) != before:
		return "Count"
	}
	return ""
}

func TestACollectionOfFormat1IsCountedWhenItIsOpened(t *testing.T) {
	tx := begin(t)
	db := Selected(tx)
	keys.Put(tx, db.prefix+"k", []byte("\x05header"), uint64(Stream), op.Never)
	for _, name := range []string{"e1", "e2", "group"} {
		elements.Put(tx, "\x05"+name, nil, 0, op.Never)
	}
	c := db.WriteCollection([]byte("k"), Stream)
	c.Put("e3", nil, 0)
	if err := c.Save("xadd"); err != nil {
		t.Fatal(err)
	}
	if c = db.ReadCollection([]byte("k"), Stream); c.length != 3 || string(c.Header) != "header" {
		t.Errorf("it has %d items, and the header %q", c.length, c.Header)
	}
}
