package keyspace

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// arrival is a collection that an import is still filling. It has no key until it is whole.
type arrival struct {
	Path   string     `json:"path"`
	Prefix []byte     `json:"prefix"`
	Header []byte     `json:"header"`
	Holds  Type       `json:"holds"`
	Items  int        `json:"items"`
	Label  op.Label   `json:"label"`
	Until  op.Instant `json:"until"`
}

// arrivalPatience is as long as an interrupted import can be resumed.
const arrivalPatience = 7 * 24 * time.Hour

var arrivals = table.New[arrival]("key.arrival") // by the key's path

func init() {
	table.Declare(arrivals, table.Spec[arrival]{
		// The label lets an erasure reach the elements of a key that has yet to appear.
		Labels:   func(a arrival) []op.Label { return []op.Label{a.Label} },
		Deadline: func(a arrival) op.Instant { return a.Until },
		Timeout:  func(tx *op.Tx, a *arrival) { dropArrival(tx, a.Path, *a) },
		Remove:   dropArrival,
		Export:   table.Export{Never: "it is an import's work in hand"},
	})
}

func dropArrival(tx *op.Tx, path string, a arrival) {
	arrivals.Delete(tx, path)
	droppingElements.Set(tx, string(a.Prefix), tx.Now())
	if a.Holds == Hash && len(a.Header) > 0 {
		droppingElements.Set(tx, string(parseDeadlines(tx, a.Header).Index), tx.Now())
	}
}

// resumeArrival returns the collection that has so many items already.
func (k *Key) resumeArrival(holds Type, items int) (*Collection, error) {
	tx, c := k.db.tx, k.NewCollection(holds)
	a, found := arrivals.Get(tx, k.path)
	if items == 0 {
		if found {
			dropArrival(tx, k.path, a)
		}
		return c, nil
	}
	if !found || a.Holds != holds || a.Items != items {
		return nil, op.Conflict("the start of this key is gone, as after a flush or an erasure in mid-import; begin anew with --again")
	}
	arrivals.Delete(tx, k.path)
	c.open(root{prefix: string(a.Prefix), length: uncounted, header: a.Header})
	return c, nil
}

func (c *Collection) pauseArrival(items int) {
	tx, k := c.tx(), c.key
	arrivals.Put(tx, k.path, arrival{k.path, []byte(c.prefix), c.Header, c.holds, items, op.KeyLabel(k.Name()), tx.Now().Add(arrivalPatience)})
}
