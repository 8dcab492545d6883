package tiers

import (
	"cmp"
	"fmt"
)

// KeyAction is something done to a Redis key.
type KeyAction string

// The actions. Bringing a key's expiry forward is deleting it.
const (
	ReadKey   KeyAction = "read"
	WriteKey  KeyAction = "write"
	DeleteKey KeyAction = "delete"
)

// KeyRule narrows what the tiers allow on the Redis keys that start with Prefix.
// A tier of None asks for nothing more. Every rule that covers a key must allow an action.
type KeyRule struct {
	Prefix string `json:"prefix"`
	Read   Tier   `json:"read,omitempty"`
	Write  Tier   `json:"write,omitempty"`
	// Delete is Write unless it is set.
	Delete Tier `json:"delete,omitempty"`
	// OwnerOnly lets only a key's creator write or delete it. Delete is then the
	// tier at which others may delete it after all.
	OwnerOnly bool `json:"owner_only"`
	// Subject is a template for the rest of a key's name, which says whom the key is about. See SubjectIn.
	Subject string `json:"subject,omitempty"`
	// GrantToCreate lets only those who have a grant for a key's subjects create it.
	GrantToCreate bool `json:"grant_to_create,omitempty"`
}

// Check returns nil if who may take the action on a key that the rule covers.
// A key is foreign if it exists and another identity created it.
func (r KeyRule) Check(who Subject, action KeyAction, foreign bool) error {
	need, owners := r.Write, r.OwnerOnly && foreign
	switch {
	case action == ReadKey:
		need, owners = r.Read, false
	case action == DeleteKey && owners && r.Delete != None:
		if who.Tier < r.Delete {
			return fmt.Errorf("the key rule for %q lets only a key's creator or a %s delete it, and %s is neither; ask one of them", r.Prefix, r.Delete, who.Name)
		}
		return nil
	case action == DeleteKey && !r.OwnerOnly:
		need = cmp.Or(r.Delete, r.Write)
	}
	switch {
	case who.Tier < need:
		return fmt.Errorf("the key rule for %q needs the %s tier to %s a key, and %s has %s; ask someone who has it, or a human steward to change the rule with keyrule.set",
			r.Prefix, need, action, who.Name, who.Tier)
	case owners:
		return fmt.Errorf("the key rule for %q lets only a key's creator %s it, and that is not %s; use a key of your own", r.Prefix, action, who.Name)
	}
	return nil
}
