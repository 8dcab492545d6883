package keyspace

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// arrival is a collection that an import is still filling. It has no key until it is whole.
type arrival struct {
	Prefix []byte   `json:"prefix"`
	Header []byte   `json:"header"`
	Holds  Type     `json:"holds"`
	Items  int      `json:"items"`
	Label  op.Label `json:"label"`
}

func (a arrival) Labels() []op.Label { return []op.Label{a.Label} }

// arrivalPatience is as long as an interrupted import can be resumed.
const arrivalPatience = 7 * 24 * time.Hour

// Both are by the key's path.
var (
	arrivals = table.New[arrival]("key.arrival")
	givingUp = table.NewTimer("key.arrival.end", dropArrival)
)

// ArrivalKeeper lets an erasure reach the elements of a key that has yet to appear.
var ArrivalKeeper = op.Keep(arrivals, "", op.Care[arrival]{Remove: func(tx *op.Tx, path string, _ arrival) {
	dropArrival(tx, path)
	givingUp.Cancel(tx, path)
}})

func dropArrival(tx *op.Tx, path string) {
	if a, found := arrivals.Look(tx, path); found {
		arrivals.Delete(tx, path)
		droppingElements.Set(tx, string(a.Prefix), tx.Now())
	}
}

// resumeArrival returns the collection that has so many items already.
func (k *Key) resumeArrival(holds Type, items int) (*Collection, error) {
	tx, c := k.db.tx, k.NewCollection(holds)
	a, found := arrivals.Look(tx, k.path)
	if found {
		givingUp.Cancel(tx, k.path)
	}
	if items == 0 {
		dropArrival(tx, k.path)
		return c, nil
	}
	if !found || a.Holds != holds || a.Items != items {
		return nil, op.Conflict("the start of this key is gone, as after a flush or an erasure in mid-import; begin anew with --again")
	}
	arrivals.Delete(tx, k.path)
	c.prefix, c.Header = string(a.Prefix), a.Header
	return c, nil
}

func (c *Collection) pauseArrival(items int) {
	tx, k := c.tx(), c.key
	arrivals.Put(tx, k.path, arrival{[]byte(c.prefix), c.Header, c.holds, items, op.KeyLabel(k.Name())})
	givingUp.Set(tx, k.path, tx.Now().Add(arrivalPatience))
}
