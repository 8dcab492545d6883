package mail

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

func (b board) find(tx *op.Tx, id string) (Flag, error) {
	hidden := false
	f, found := b.GetIf(tx, id, func(f Flag) bool {
		hidden = !f.visible(tx)
		return !hidden
	})
	switch {
	case hidden:
		return f, op.Denied("%s was not raised by you, or to a role that you hold; %s.list shows those that were", id, b.name)
	case !found:
		return f, op.NotFound("there is no %s %.80q; %[1]s.list shows yours", b.name, id)
	}
	return f, nil
}

func (b board) show(tx *op.Tx, in showInput) (Flag, error) {
	f, err := b.find(tx, in.ID)
	if f.State == open {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{f.ID, contracts.Topic}})
	}
	f.Seen = b.matter(tx, f).Seen.Token()
	return f, err
}

func (b board) list(tx *op.Tx, state string, page op.Page) (op.List[Flag], error) {
	if err := b.ids.CheckCursor(page.After); err != nil {
		return op.List[Flag]{}, err
	}
	var keys []string
	for _, state := range []string{cmp.Or(state, open), cmp.Or(state, b.closed)} {
		if tx.Caller.IsHumanSteward() {
			keys = append(keys, stateKey(state))
		} else {
			keys = append(append(keys, fromKey(tx.Caller.Name, state)), heldRoleKeys(tx, state)...)
		}
	}
	return op.Collect(tx, page, b.index.FindAny(tx, keys, page.After), nil), nil
}

func (b board) waiting(tx *op.Tx, after string) iter.Seq[table.QueueItem] {
	return func(yield func(table.QueueItem) bool) {
		keys := heldRoleKeys(tx, open)
		if tx.Caller.IsHumanSteward() {
			keys = append(keys, b.droppedRoleKeys(tx)...)
		}
		for id, f := range b.index.FindAny(tx, keys, after) {
			if b.impartial && tx.Caller.SameAuthor(f.From) {
				continue
			}
			firstLine, _, _ := strings.Cut(strings.TrimSpace(f.Text), "\n")
			title := fmt.Sprintf("to %s: %.200s", f.To, strings.TrimSpace(firstLine))
			if !yield(table.QueueItem{ID: id, Title: title, From: f.From, About: f.About}) {
				return
			}
		}
	}
}

// droppedRoleKeys returns the index keys of what is open to roles that the contract no longer has.
func (b board) droppedRoleKeys(tx *op.Tx) (keys []string) {
	prefix := toKey("", open)
	for key := range b.index.Entries(tx, table.Prefix(prefix)) {
		if contracts.Current(tx).Role(key[len(prefix):]) == nil {
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}
