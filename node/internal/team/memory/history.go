package memory

import (
	"slices"

	"folkmoot/node/internal/op"
)

const (
	// maxEarlier bounds a memory's history, since a recall that finds an old memory reads all that came after it.
	maxEarlier = 1000
	// maxCorrections bounds the corrections of one memory. It has several only if their writers could not read the earlier ones.
	maxCorrections = 100
)

// correction is what a memory keeps of one that superseded it. It says who could read that, so that
// once it has gone, the old memory stays out of date for them, and is still current for everyone else.
type correction struct {
	ID          string `json:"id" cbor:"1,keyasint"`
	Agent       string `json:"agent" cbor:"2,keyasint"`
	Private     bool   `json:"private,omitempty" cbor:"3,keyasint,omitempty"`
	SessionID   string `json:"session_id,omitempty" cbor:"4,keyasint,omitempty"`
	MembersOnly bool   `json:"members_only,omitempty" cbor:"5,keyasint,omitempty"`
	// Its subjects are not kept, since an erasure of one would not reach them here.
	// Tagged says that it had any, and AboutOthers that the old memory lacks one of them.
	Tagged      bool `json:"tagged,omitempty" cbor:"6,keyasint,omitempty"`
	AboutOthers bool `json:"about_others,omitempty" cbor:"7,keyasint,omitempty"`
}

func (m memory) asCorrectionOf(old memory) correction {
	return correction{
		ID: m.ID, Agent: m.Agent, Private: m.Private, SessionID: m.SessionID, MembersOnly: m.MembersOnly,
		Tagged: len(m.Subjects) > 0, AboutOthers: m.isAboutMoreThan(old),
	}
}

func (m memory) isAboutMoreThan(other memory) bool {
	return len(m.Without(op.Select(other.With()...)).Subjects) > 0
}

// wasReadable reports whether the caller could certainly read a correction of old, if that were still there.
func (c correction) wasReadable(tx *op.Tx, old memory) bool {
	standIn := memory{content: content{Agent: c.Agent, Private: c.Private, SessionID: c.SessionID, MembersOnly: c.MembersOnly}}
	if c.AboutOthers {
		standIn.Subjects = []op.Subject{op.Erased} // which only a grant of everyone covers
	} else if c.Tagged {
		standIn.About = old.About
	}
	return standIn.visible(tx) && memories.PassesGuards(tx, standIn)
}

// supersedes reports whether the correction counts for the caller, and returns it. That is zero if it has gone.
func (c correction) supersedes(tx *op.Tx, old memory) (next memory, counts bool) {
	if next, ok := readable(tx, c.ID); ok && next.Supersedes == old.ID { // an import may have brought one without the other
		return next, true
	}
	return memory{}, c.wasReadable(tx, old)
}

// successor reports whether a memory is superseded for the caller, and by which, the latest if there are several.
// That is zero if it has gone. A correction that is or was hidden from the caller changes nothing.
func successor(tx *op.Tx, m memory) (_ memory, superseded bool) {
	for _, c := range slices.Backward(m.Corrections) {
		next, counts := c.supersedes(tx, m)
		if next.ID != "" {
			return next, true
		}
		superseded = superseded || counts
	}
	return memory{}, superseded
}

// supersede marks the memory that m replaces, and returns it.
func supersede(tx *op.Tx, m memory) (memory, error) {
	old, err := findToChange(tx, m.Supersedes)
	if err != nil {
		return old, err
	}
	if next, _ := successor(tx, old); next.ID != "" {
		if current := nameable(tx, newHistory(tx).currentOf(next.ID)); current != "" {
			return old, op.Conflict("%s has been superseded, and %s is current; read that with memory.show, and supersede it instead",
				old.ID, current)
		}
		return old, op.Conflict("%s has been superseded already; remember this without supersedes", old.ID)
	}
	added := m.asCorrectionOf(old)
	old.Corrections = append(slices.DeleteFunc(old.Corrections, func(c correction) bool {
		gone := !memories.Has(tx, c.ID)
		c.ID = added.ID
		return gone && c == added // which says all that it said
	}), added)
	if old.Earlier >= maxEarlier || len(old.Corrections) > maxCorrections {
		return old, op.TooLarge("the history of %s is at its limit of %d corrections, or %d of one memory; "+
			"forget it, and remember this without supersedes", old.ID, maxEarlier, maxCorrections)
	}
	memories.Update(tx, old.ID, old)
	return old, nil
}

// reinstate makes a memory current again. It leaves the corrections that are hidden from the caller.
func reinstate(tx *op.Tx, m memory) {
	m.Corrections = slices.DeleteFunc(m.Corrections, func(c correction) bool {
		_, counts := c.supersedes(tx, m)
		return counts
	})
	memories.Update(tx, m.ID, m)
}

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
