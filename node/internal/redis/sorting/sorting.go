// Package sorting is SORT and SORT_RO. Every key that BY or GET leads to is
// opened as if the caller had named it, so key rules hold for it.
package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/lists"
	"folkmoot/node/internal/redis/zsets"
	"folkmoot/node/internal/table"
)

// Rows are the sorting commands.
var Rows = command.Family("generic", []command.Def{
	{Name: "sort", Arity: -2, Flags: "write denyoom movablekeys", Keys: command.Keys{First: 1, Last: 1, Step: 1, Find: sourceAndDestination}, Run: sort, Help: "Sort a list, set or sorted set, and return or store the result."},
	{Name: "sort_ro", Arity: -2, Flags: "readonly movablekeys", Keys: command.OneKey, Run: sort, Help: "Sort a list, set or sorted set, and return the result."},
})

// maxFetched bounds the items times the GET patterns.
const maxFetched = 1 << 22

func sort(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r, err := parseRequest(args[1:], tx.Call.Row.Writes)
	if err != nil {
		return nil, err
	}
	db := keyspace.Selected(tx)
	items, err := load(db, args[0])
	if err != nil {
		return nil, err
	}
	start, end := r.page(len(items))
	if len(r.gets) > 0 && end-start > maxFetched/len(r.gets) {
		return nil, op.TooLarge("GET would fetch more than %d values; use LIMIT, or fewer patterns", maxFetched)
	}
	look := &lookups{db: db, mostBytes: tx.Member().Limits.ReplyBytes()}
	if err := r.order(items, look); err != nil {
		return nil, err
	}
	results, err := r.fetch(items[start:end], look)
	if err != nil || r.store == nil {
		return results, err
	}
	return reply.Int(len(results)), store(db, *r.store, results)
}

// load returns a key's items in their own order.
func load(db keyspace.DB, name []byte) (items []item, err error) {
	key := db.Read(name, keyspace.Any)
	if !key.Exists() {
		return nil, nil
	}
	add := func(value []byte) { items = append(items, item{value: value, index: len(items)}) }
	switch key.Type() {
	case keyspace.List:
		list := key.Collection(keyspace.List)
		items = make([]item, 0, list.Len())
		for e := range list.Ascend(table.All) {
			add(list.ValueOnce(e))
		}
	case keyspace.Set:
		for e := range key.Collection(keyspace.Set).Ascend(table.All) {
			add([]byte(e.Name))
		}
	case keyspace.SortedSet:
		for member := range zsets.Members(key.Collection(keyspace.SortedSet)) {
			add([]byte(member))
		}
	default:
		return nil, keyspace.ErrWrongType
	}
	return items, nil
}

// fetch returns what GET names for each item, or with no GET the item.
func (r request) fetch(items []item, look *lookups) (results reply.Array, err error) {
	for _, it := range items {
		if len(r.gets) == 0 {
			results = append(results, reply.Bulk(it.value))
		}
		for _, get := range r.gets {
			switch value, found, err := look.follow(get, it.value); {
			case err != nil:
				return nil, err
			case found:
				results = append(results, reply.Bulk(value))
			default:
				results = append(results, reply.Null{})
			}
		}
	}
	return results, nil
}

func store(db keyspace.DB, name []byte, results reply.Array) error {
	key := db.Overwrite(name)
	values := make([][]byte, len(results))
	for i, result := range results {
		values[i], _ = result.(reply.Bulk) // what is missing is stored as empty
	}
	return lists.Store(&key, values, "sortstore")
}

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
