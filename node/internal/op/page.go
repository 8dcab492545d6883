package op

import (
	"cmp"
	"iter"
)

// Page is embedded in the input of an operation that lists.
type Page struct {
	Limit int    `json:"limit,omitempty" range:"1,1000" help:"the most items to return (default 100)"`
	After string `json:"after,omitempty" max:"131072" help:"go on from the next of an earlier page"`
}

// Size returns the most items that the page may hold.
func (p Page) Size() int { return cmp.Or(p.Limit, defaultPageItems) }

// List is one page. Next is empty on the last.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}

// Collect fills a page from items and their cursors, keeping those that pass,
// or all if keep is nil. A page of large items, or about many people, ends early.
func Collect[T any](tx *Tx, page Page, items iter.Seq2[string, T], keep func(T) bool) List[T] {
	kept, p := []T{}, newPager(tx, page)
	items(func(cursor string, item T) bool {
		if p.offer(cursor, &item, keep == nil || keep(item)) {
			kept = append(kept, item)
		}
		return p.next == ""
	})
	return List[T]{kept, p.end()}
}

// CollectAs is Collect for a page that shows each record as something else, or leaves it out.
func CollectAs[R, T any](tx *Tx, page Page, records iter.Seq2[string, R], show func(R) (T, bool)) List[T] {
	kept, p := []T{}, newPager(tx, page)
	records(func(cursor string, record R) bool {
		item, wanted := show(record)
		if p.offer(cursor, &item, wanted) {
			kept = append(kept, item)
		}
		return p.next == ""
	})
	return List[T]{kept, p.end()}
}

// pager decides where a page ends, and tells the audit trail whose data is on it.
type pager struct {
	tx           *Tx
	room         int // for items
	last, next   string
	keptBytes    int
	readBytes    int // by the call, before this item
	scannedSoFar int // subjects that the call had scanned before the page
}

func newPager(tx *Tx, page Page) *pager {
	return &pager{tx: tx, room: page.Size(), readBytes: tx.readBytes, scannedSoFar: len(tx.scanned)}
}

// offer reports whether the item goes on the page. Once the page is full, it sets next.
func (p *pager) offer(cursor string, item any, wanted bool) (kept bool) {
	tx := p.tx
	switch {
	case !wanted:
	case p.full():
		p.next = p.last
	default:
		kept, p.room, p.last, p.keptBytes = true, p.room-1, cursor, p.keptBytes+tx.readBytes-p.readBytes
		if about, ok := item.(interface{ With(...Label) []Label }); ok {
			tx.Inherit(about.With()...)
		} else if tx.lastScanned >= p.scannedSoFar {
			tx.Inherit(tx.scanned[tx.lastScanned:]...)
		}
	}
	p.readBytes = tx.readBytes
	p.forgetScanned()
	return kept
}

// full is false until the page has an item, since an empty page has no cursor to go on from.
func (p *pager) full() bool {
	return p.last != "" && (p.keptBytes > maxPageBytes || len(p.tx.labels) > maxPageLabels) || p.room == 0
}

func (p *pager) forgetScanned() {
	p.tx.scanned, p.tx.lastScanned = p.tx.scanned[:p.scannedSoFar], p.scannedSoFar
}

func (p *pager) end() (next string) {
	p.forgetScanned()
	return p.next
}
