package identity

import (
	"slices"

	"folkmoot/node/internal/op"
)

// CheckRole refuses a role that cannot be given. Package contracts sets it, since it imports this one.
var CheckRole = func(*op.Tx, string) error { return nil }

// checkNewRoles passes over those that the identity has already, so that a retired role does not block another change.
func checkNewRoles(tx *op.Tx, had []string, given []op.Name) error {
	for _, role := range op.Strings(given) {
		if err := CheckRole(tx, role); err != nil && !slices.Contains(had, role) {
			return err
		}
	}
	return nil
}
