// Package mail has the ways to disagree: mail to an identity, and flags and escalations to a role.
package mail

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Feature is the mail, flag and escalation operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		sendOp, inboxOp, ackOp, sentOp, showOp,
		raiseFlagOp, ackFlagOp, listFlagsOp, showFlagOp,
		raiseEscalationOp, settleOp, listEscalationsOp, showEscalationOp,
	},
	Queues: []op.Queue{
		{Kind: "mail", Waiting: waitingMail},
		{Kind: "flag", Waiting: flags.waiting},
		{Kind: "escalation", Waiting: escalations.waiting},
	},
	Feeds:   feeds,
	Keepers: keepers,
	Cargo:   cargo,
}

// archive keeps records by id, and lists them on shelves, oldest first.
// An id is also the topic that wakes those who wait for that record to change.
type archive[T any] struct {
	table.Table[T]
	name     string
	idPrefix string
	index    *table.Space // a shelf, then a record's number
}

func newArchive[T any](name, idPrefix string) archive[T] {
	return archive[T]{table.New[T](name), name, idPrefix, table.NewSpace(name + ".shelf")}
}

// shelf joins names, none of which can hold a slash.
func shelf(names ...string) string { return strings.Join(names, "/") + "/" }

func position(shelf string, number uint64) string { return fmt.Sprintf("%s%020d", shelf, number) }

func (a archive[T]) newID(tx *op.Tx) string {
	id := a.id(table.Counter(a.name).Next(tx))
	tx.About(a.name, id)
	return id
}

func (a archive[T]) id(number uint64) string { return a.idPrefix + strconv.FormatUint(number, 10) }

// number is zero for what is not an id.
func (a archive[T]) number(id string) uint64 {
	number, err := strconv.ParseUint(strings.TrimPrefix(id, a.idPrefix), 10, 63)
	if err != nil {
		return 0
	}
	return number
}

func (a archive[T]) shelve(tx *op.Tx, id string, shelves ...string) {
	for _, shelf := range shelves {
		a.index.Put(tx, position(shelf, a.number(id)), nil, 0, op.Never)
	}
}

func (a archive[T]) unshelve(tx *op.Tx, id string, shelves ...string) {
	for _, shelf := range shelves {
		a.index.Delete(tx, position(shelf, a.number(id)))
	}
}

func (a archive[T]) count(tx *op.Tx, shelf string) int { return a.index.Count(tx, table.Prefix(shelf)) }

// first returns the first key of the index in the span.
func (a archive[T]) first(tx *op.Tx, span table.Span) (key string, found bool) {
	for r := range a.index.Ascend(tx, span) {
		return r.Name, true
	}
	return "", false
}

// browse yields the ids and records on any of the shelves, each once, from after an id.
func (a archive[T]) browse(tx *op.Tx, after string, shelves ...string) iter.Seq2[string, T] {
	const spent = 1 << 63
	return a.Follow(tx, func(yield func(cursor, id string) bool) {
		heads := make([]uint64, len(shelves))
		for last := a.number(after); len(heads) > 0; {
			for i, shelf := range shelves {
				if heads[i] <= last {
					heads[i] = spent
					if key, found := a.first(tx, table.Prefix(shelf).After(position(shelf, last))); found {
						heads[i] = a.number(key[len(shelf):])
					}
				}
			}
			if last = slices.Min(heads); last == spent || !yield(a.id(last), a.id(last)) {
				return
			}
		}
	})
}

func (a archive[T]) page(tx *op.Tx, page op.Page, shelves ...string) (op.List[T], error) {
	if page.After != "" && a.number(page.After) == 0 {
		return op.List[T]{}, op.Invalid("after must be the next of an earlier page, or an id such as %s", a.id(1))
	}
	return op.Collect(tx, page, a.browse(tx, page.After, shelves...), nil), nil
}
