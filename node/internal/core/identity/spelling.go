package identity

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
)

// byLowerCase finds the names that differ only in case. No more can be added, but older ones may exist.
var byLowerCase = table.NewIndex(accounts, "lower", func(a account) []string { return []string{strings.ToLower(a.Name)} })

// Confined reports whether a contract narrows what the caller reads. Package access sets it, since it imports this one.
var Confined = func(*op.Tx) bool { return false }

// Public reports whether the caller may be told of an identity without having read anything of its.
// A spawned one tells of a conversation, and one that is disabled or kept to one thing is no colleague.
func Public(tx *op.Tx, name string) bool {
	if tx.Caller.SameAuthor(name) {
		return true
	}
	if isSpawned(name) || Confined(tx) {
		return false
	}
	i, err := Lookup(tx, name)
	return err == nil && !i.Disabled && i.Only == ""
}

// Meant returns the public identity that a name is probably a slip for, or "".
func Meant(tx *op.Tx, typed string) string {
	return spelling.Meant(typed, accounts.Keys(tx, table.All), func(name string) bool { return Public(tx, name) })
}

// Notice warns that something was addressed to a name that no identity has. It is empty if one has it.
func Notice(tx *op.Tx, name string) string {
	if name == "" || name == Default || isSpawned(name) || accounts.Has(tx, name) {
		return ""
	}
	return "there is no identity " + name + spelling.Hint(Meant(tx, name))
}

// checkNewName refuses a name that is reserved or taken, in any letter case.
func checkNewName(tx *op.Tx, name string) error {
	lower := strings.ToLower(name)
	switch other, taken := byLowerCase.Lookup(tx, lower); {
	case lower == Default || lower == op.ServerName || isSpawned(lower):
		return op.Invalid("%q is reserved; choose another name", name)
	case accounts.Has(tx, name):
		return op.Conflict("the identity %s exists; identity.rotate gives it a new token", name)
	case taken:
		return op.Conflict("the identity %s exists, and two names cannot differ only in case; choose another name", other)
	}
	return nil
}

// takenInOtherCase keeps an import from adding Bob beside bob. An export of an older cluster may have both,
// and they arrive without tokens, so only an identity that has had a token counts.
func takenInOtherCase(tx *op.Tx, name string, _ tokenless) bool {
	for _, a := range byLowerCase.Find(tx, strings.ToLower(name), "") {
		if a.TokenHash != "" {
			return true
		}
	}
	return false
}
