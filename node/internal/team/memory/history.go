package memory

import "folkmoot/node/internal/op"

// history finds, for one call, the memory that now stands for an older one.
type history struct {
	tx      *op.Tx
	current map[string]string // by the id of each memory that it has met
}

func newHistory(tx *op.Tx) history { return history{tx, map[string]string{}} }

// currentOf follows the memories that superseded one, as far as the caller may read them: a hidden one
// changes nothing for the caller. It returns "" if the last has gone, since what it replaced stays out of date.
func (h history) currentOf(id string) (current string) {
	var met []string
	for m, ok := readable(h.tx, id); ok; {
		if known, ok := h.current[m.ID]; ok {
			current = known
			break
		}
		met, h.current[m.ID] = append(met, m.ID), "" // which also ends a loop that an import has brought
		next, superseded := successor(h.tx, m)
		if !superseded {
			current = m.ID
			break
		}
		m, ok = next, next.ID != ""
	}
	for _, id := range met {
		h.current[id] = current
	}
	return current
}

// isCurrent reports whether currentOf would return id itself. It takes one step, however long the history is.
func isCurrent(tx *op.Tx, id string) bool {
	m, ok := readable(tx, id)
	if !ok {
		return false
	}
	_, superseded := successor(tx, m)
	return !superseded
}

// successor reports whether a memory is superseded for the caller, and by which. That is zero if it has gone.
func successor(tx *op.Tx, m memory) (next memory, superseded bool) {
	if m.SupersededBy != "" && !memories.Has(tx, m.SupersededBy) {
		return memory{}, true
	}
	next, ok := readable(tx, m.SupersededBy)
	if !ok || next.Supersedes != m.ID { // an import may have brought one without the other
		return memory{}, false
	}
	return next, true
}
