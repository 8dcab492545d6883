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

func TestRunsAndGapsReadAsPlainElements(t *testing.T) {
	for seed := range uint64(8) {
		dice := rand.New(rand.NewPCG(seed, 0))
		scope, tx := beginScope(t)
		var want []string
		for step := range 40 {
			c := Selected(tx).WriteCollection([]byte("k"), List)
			switch n := len(want); {
			case n > 1 && dice.IntN(2) == 0:
				count := dice.IntN(n) >> dice.IntN(6)
				from := []int{0, n - count, dice.IntN(n - count)}[dice.IntN(3)]
				c.RemoveItems(from, count)
				want = slices.Delete(want, from, from+count)
			default:
				var added []string
				for from, n := dice.IntN(9000), 1+dice.IntN(3000)>>dice.IntN(6); n > 0; n-- {
					from += 1 + dice.IntN(2)
					added = append(added, itemName(from))
				}
				c.PutAll(leastPacked, PartsOf(added, func(name string) Part { return Part{Name: name, Value: []byte("of " + name)} }))
				want = slices.Compact(slices.Sorted(slices.Values(append(want, added...))))
			}
			if err := c.Save("ltrim"); err != nil {
				t.Fatal(err)
			}
			if dice.IntN(10) == 0 {
				sweep(scope, tx)
			}
			if problem := differences(Selected(tx).ReadCollection([]byte("k"), List), want, dice); problem != "" {
				t.Fatalf("seed %d, step %d: %s differs", seed, step, problem)
			}
		}
		sweep(scope, tx)
		left := storedGaps.Count(tx, table.All) + runs.Count(tx, table.All)
		if n := elements.Count(tx, table.All); n != len(want) || left != 0 {
			t.Errorf("seed %d: %d elements are stored for %d items, with %d gaps and runs", seed, n, len(want), left)
		}
	}
}

func TestACommandOnManyItemsChangesFewRecords(t *testing.T) {
	const items = 64_000
	scope, tx := beginScope(t)
	changes := func(work func(c *Collection)) int {
		before, c := len(tx.Writer().Touched()), Selected(tx).WriteCollection([]byte("k"), List)
		work(c)
		if err := c.Save("rpush"); err != nil {
			t.Fatal(err)
		}
		return len(tx.Writer().Touched()) - before
	}
	fill := func(c *Collection) {
		c.PutAll(items, func(yield func(Part) bool) {
			for n := 0; n < items && yield(Part{Name: itemName(n)}); n++ {
			}
		})
	}
	if n := changes(fill); n > items/runElements+10 {
		t.Errorf("adding made %d changes", n)
	}
	// Deleting the key must take its runs too.
	if n := changes(func(c *Collection) { c.RemoveItems(0, items) }); n > 2*droppedAtOnce+10 {
		t.Errorf("removing made %d changes", n)
	}
	sweep(scope, tx)
	if n := elements.Count(tx, table.All) + runs.Count(tx, table.All) + storedGaps.Count(tx, table.All); n != 0 {
		t.Errorf("%d records are left", n)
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
	case string(c.Value(c.Item(i))) != "of "+want[i]:
		return "Value"
	case before > 0 && nth(c.Descend(table.Span{To: name}), 0).Name != want[before-1]:
		return "Descend from a name"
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
