package session

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// admitted returns the members who, like the creator, need no grant for what is in the session.
// Anyone can join an open session, so there it is only those whom the creator or an admitted member added.
func (s Session) admitted() []string {
	if s.Private {
		return s.Members
	}
	return s.Admitted
}

func (s Session) hasAdmitted(caller op.Caller) bool {
	return caller.SameAuthor(s.CreatedBy) || slices.ContainsFunc(s.admitted(), caller.SameAuthor)
}

// Audience stands, in a table's Spec, for the creator and the admitted members of the session with this id.
func Audience(id string) []string { return []string{sessions.Ref(id).Audience()} }

// IsHidden reports whether there is a session with this id that need to know, or a contract, keeps from the caller.
func IsHidden(tx *op.Tx, id string) bool { return sessions.Has(tx, id) && !sessions.MayRead(tx, id) }

// A session's name may say whom it is about, and its team and its agents go by that name too.
func init() { table.LabelResources(labelsOfName, "session", "team", "agent") }

// labelsOfName returns the subjects and the label of the session whose name is given, alone or before a slash.
func labelsOfName(tx *op.Tx, name string) []op.Label {
	name, _, _ = strings.Cut(name, "/")
	id, found := byName.Lookup(tx, name)
	if !found {
		return nil
	}
	return slices.DeleteFunc(sessions.Ref(id).Labels(tx), func(l op.Label) bool { return !l.IsSubject() && l != op.SessionLabel(id) })
}
