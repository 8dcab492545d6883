package session

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// contents go with an erased session, unless only its creator is erased and others have a part in it.
func contents(tx *op.Tx, _ string, s Session, gone table.Erasure) []op.Label {
	if !gone.Covers(s.With(op.SessionLabel(s.ID))...) && s.outlivesCreator(tx, gone.Selection) {
		return nil
	}
	return []op.Label{op.SessionLabel(s.ID), op.SessionLabel(s.Name)} // the audit trail uses its name
}

// outlivesCreator reports whether the session has another's work in it.
func (s Session) outlivesCreator(tx *op.Tx, gone op.Selection) bool {
	for ref := range table.Labelled(tx, op.SessionLabel(s.ID)) {
		if ref.Kind() != "" && !gone.Covers(ref.Labels(tx)...) {
			return true
		}
	}
	return slices.ContainsFunc(s.Members, func(name string) bool { return !gone.Covers(op.AuthorLabel(name)) })
}

// disown leaves a session to the others when only its creator is erased.
func disown(tx *op.Tx, _ string, s Session, gone table.Erasure) bool {
	if gone.Covers(op.SessionLabel(s.ID)) {
		return false
	}
	s.CreatedBy, s.Purpose = op.Erased, ""
	sessions.Put(tx, s.ID, s)
	return true
}

// idOfName turns a session's name into its id.
func idOfName(tx *op.Tx, l op.Label) []op.Label {
	if name, ok := strings.CutPrefix(string(l), string(op.SessionLabel(""))); ok {
		if id, found := byName.Lookup(tx, name); found {
			return []op.Label{op.SessionLabel(id)}
		}
	}
	return nil
}
