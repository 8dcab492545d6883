package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
)

type item struct {
	value []byte
	index int // in the source

	// What it is sorted by: its value, or what BY names.
	weight  []byte
	weighed bool
	number  float64
}

func (r request) order(items []item, look *lookups) error {
	if r.unsorted {
		if r.descending {
			slices.Reverse(items)
		}
		return nil
	}
	for i := range items {
		if err := r.weigh(&items[i], look); err != nil {
			return err
		}
	}
	compare, sign := compareNumbers, 1
	if r.alpha {
		compare = compareText
	}
	if r.descending {
		sign = -1
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Or(sign*compare(a, b), a.index-b.index) })
	return nil
}

func (r request) weigh(it *item, look *lookups) (err error) {
	if it.weight, it.weighed = it.value, true; r.by != nil {
		it.weight, it.weighed, err = look.follow(*r.by, it.value)
	}
	if err != nil || r.alpha || !it.weighed {
		return err
	}
	if it.number, err = command.Float(it.weight); err != nil {
		return op.Invalid("One or more scores can't be converted into double")
	}
	return nil
}

func compareNumbers(a, b item) int {
	if a.number != b.number {
		return cmp.Compare(a.number, b.number)
	}
	return bytes.Compare(a.value, b.value)
}

// compareText puts an item with no weight before one whose weight is empty.
func compareText(a, b item) int {
	switch {
	case a.weighed == b.weighed:
		return bytes.Compare(a.weight, b.weight)
	case a.weighed:
		return 1
	}
	return -1
}
