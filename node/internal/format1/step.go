// Package format1 converts the store's file and the records of format 1 to those of this version.
//
// In format 1, a table's record was the JSON {"labels": […], "value": …}, and each index, lease
// and deadline had records of its own. Each old space has a rule, which keeps, converts or drops it.
// The engine runs the steps on the leader as ordinary writes, while nothing else reads or expires.
//
// No other package knows format 1's file or records, and only package node imports this one.
package format1

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Migrator takes the steps of a migration. It keeps nothing between them, so any member can take the next.
type Migrator struct {
	// MaxStep, unless it is zero, bounds the records of a step more tightly than table.Budget does.
	MaxStep int
}

// step is the state of one call to Step.
type step struct {
	tx *op.Tx
	// began is the sequence number of the first step. Every record of format 1 has a lower version.
	began   uint64
	covered coverage
}

// Step converts the next records, and returns how far the migration has come.
func (m Migrator) Step(tx *op.Tx, at table.Migration) table.Migration {
	if at.Began == 0 {
		at = table.Migration{Began: tx.Seq() + 1, Next: rules[0].space + "\x00", Total: survey(tx)}
	}
	s := &step{tx: tx, began: at.Began}
	budget, left := table.NewBudget(tx), cmp.Or(m.MaxStep, math.MaxInt)
	space, from, _ := strings.Cut(at.Next, "\x00")
	for _, rule := range rules[ruleIndex(space):] {
		for rule.convert != nil {
			r, found := s.first(rule.space, from)
			if !found {
				break
			}
			if left--; left < 0 || !budget.Spend() {
				at.Next = r.Name
				return at
			}
			if from = r.key + "\x00"; r.isOld() {
				r.migrate(rule)
				at.Done++
			}
		}
		from = ""
	}
	return table.Migration{Format: table.Format}
}

// migrate applies a rule to a record, and removes the record unless the rule has replaced it.
func (r record) migrate(rule rule) {
	rule.convert(r)
	if now, found := r.find(rule.space, r.key); found && now.isOld() {
		r.tx.Writer().Delete(r.Name)
	}
}

func ruleIndex(space string) int {
	return slices.IndexFunc(rules, func(r rule) bool { return r.space == space })
}

// survey counts the records to convert or drop. It ends the migration, before anything has changed, at a space that has no rule.
func survey(tx *op.Tx) (total int) {
	view := tx.View()
	for rank := 0; ; {
		r, found := view.At(rank)
		if !found {
			return total
		}
		space, _, _ := strings.Cut(r.Name, "\x00")
		end, i := view.Rank(space+"\x01"), ruleIndex(space)
		if i < 0 {
			tx.Check(fmt.Errorf("the store has records of the kind %.80q, which this version does not know and will not drop; "+
				"restore a backup with the version that wrote them", space))
		}
		if rules[i].convert != nil {
			total += end - rank
		}
		rank = end
	}
}
