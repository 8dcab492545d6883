package session

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Manage returns the session, if the caller may change or delete it.
func Manage(tx *op.Tx, nameOrID string) (Session, error) {
	s, err := find(tx, nameOrID)
	switch {
	case err != nil:
		return s, err
	case !s.visibleTo(tx.Caller):
		return Session{}, s.closedTo(tx.Caller)
	case tx.Caller.Name != s.CreatedBy && tx.Caller.Name != op.Author(s.CreatedBy) && tx.Caller.Tier < tiers.Steward:
		return Session{}, op.Denied("only its creator (%s) or a steward may change or delete the session %s; ask one of them", s.CreatedBy, s.Name)
	}
	return s, nil
}

var renameOp = op.Write(op.Spec{
	Name: "session.rename",
	Help: "Rename a session, as its creator or a steward. Its id stays.",
	Tier: tiers.Contributor, Resource: "session:session",
}, rename)

type renameInput struct {
	Ref
	Name op.Name `json:"name" help:"the new name"`
}

func rename(tx *op.Tx, in renameInput) (Session, error) {
	s, err := Manage(tx, in.Session)
	if err != nil {
		return s, err
	}
	s.Name = string(in.Name)
	if err := checkName(tx, s); err != nil {
		return Session{}, err
	}
	sessions.Put(tx, s.ID, s)
	return s, nil
}

var deleteOp = op.Write(op.Spec{
	Name: "session.delete",
	Help: "Delete a session with its values, recommendations and agents, as its creator or a steward.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "session:session",
}, remove)

func remove(tx *op.Tx, in Ref) (Session, error) {
	s, err := Manage(tx, in.Session)
	if err != nil {
		return s, err
	}
	if !s.hasAdmitted(tx.Caller) {
		table.MustReadAll(tx, op.SessionLabel(s.ID))
	}
	Delete(tx, s)
	return s, nil
}

// Delete removes a session at once, and what is in it a step at a time.
// If a hold keeps any of that, the call ends with table.ErrHeld.
func Delete(tx *op.Tx, s Session) {
	if err := table.CheckUnheld(tx, op.SessionLabel(s.ID)); err != nil {
		panic(op.Abort{Err: err})
	}
	sessions.Delete(tx, s.ID)
}
