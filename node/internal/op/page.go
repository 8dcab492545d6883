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

// Within narrows a span to what follows the page's cursor, where that is a key.
func (p Page) Within(span Span) Span {
	if p.After == "" {
		return span
	}
	return span.After(p.After)
}

// List is one page. Next is empty on the last.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}

// Collect fills a page from items and their cursors, keeping those that pass,
// or all if keep is nil. A page of large items, or about many people, ends early.
func Collect[T any](tx *Tx, page Page, items iter.Seq2[string, T], keep func(T) bool) List[T] {
	list := List[T]{Items: []T{}}
	last, keptBytes, mark := "", 0, tx.readBytes
	for cursor, item := range items {
		itemBytes := tx.readBytes - mark
		if keep == nil || keep(item) {
			if len(list.Items) == page.Size() || keptBytes > maxPageBytes || len(tx.labels) > maxPageLabels {
				list.Next = last
				break
			}
			list.Items, last, keptBytes = append(list.Items, item), cursor, keptBytes+itemBytes
			tx.inheritSubjects(item)
		}
		mark = tx.readBytes
	}
	return list
}
