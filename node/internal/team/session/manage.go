package session

import (
	"folkmoot/node/internal/op"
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
	ids.Delete(tx, s.Name)
	s.Name = string(in.Name)
	sessions.Put(tx, s.ID, s)
	return s, claimName(tx, s)
}

var deleteOp = op.Write(op.Spec{
	Name: "session.delete",
	Help: "Delete a session with its values, recommendations and agents, as its creator or a steward.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "session:session",
}, remove)

func remove(tx *op.Tx, in Ref) (Session, error) {
	s, err := Manage(tx, in.Session)
	if err == nil {
		Delete(tx, s)
	}
	return s, err
}

// Delete removes a session at once, and what is in it a step at a time.
// If a hold keeps any of that, the call ends with op.ErrHeld.
func Delete(tx *op.Tx, s Session) {
	if err := op.SessionLabel(s.ID).CheckUnheld(tx); err != nil {
		panic(op.Abort{Err: err})
	}
	sessions.Delete(tx, s.ID)
	announceEnd(tx, s)
	ids.Delete(tx, s.Name)
	memberships.Delete(tx, s.CreatedBy+"/"+s.ID)
	for _, member := range s.Members {
		memberships.Delete(tx, member+"/"+s.ID)
	}
	for _, clearer := range clearers {
		clearer.Set(tx, s.ID, tx.Now())
	}
}

var clearers []*op.Timer

// NewClearer declares, in a package-level variable, how a feature removes what it
// keeps for a deleted session, a bounded step at a time. List it in the Feature.
func NewClearer(name string, step func(tx *op.Tx, id string) (more bool)) *op.Timer {
	clearer := op.NewStepper(name, step)
	clearers = append(clearers, clearer)
	return clearer
}

const clearedPerStep = 200

// clearing removes a deleted session's values, which nothing can reach any more, a step at a time.
var clearing = NewClearer("session.clear", func(tx *op.Tx, id string) (more bool) {
	cleared := 0
	for key := range values.Keys(tx, op.Prefix(id+"/")) {
		if cleared++; cleared > clearedPerStep {
			return true
		}
		values.Delete(tx, key)
	}
	return false
})
