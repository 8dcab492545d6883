package access

import (
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// A holder of roles reads only the memories, sessions and teams that its roles name: its read surface.
// It keeps what it wrote or was sent, and its sessions. A grant does not widen the surface.
func init() {
	identity.Confined = Confined
	table.AddGuard(table.Guard{
		Check: withinSurface,
		Idle:  func(tx *op.Tx) bool { return !Confined(tx) },
		Basis: func(tx *op.Tx) any { return contracts.Current(tx) },
	})
}

// Confined reports whether the caller reads only what its roles name, besides what is its own.
func Confined(tx *op.Tx) bool {
	return len(tx.Caller.Roles) > 0 && contracts.Current(tx).Confines(reader(tx))
}

// reader is the caller as the contract sees one who only reads, for which runs do not matter.
func reader(tx *op.Tx) contract.Actor {
	return contract.Actor{Subject: tx.Caller.Subject, Roles: tx.Caller.Roles}
}

func withinSurface(tx *op.Tx, h table.Header) table.Refusal {
	if !Confined(tx) {
		return nil
	}
	resource := h.Resource(tx)
	if resource == "" || CheckSurface(tx, resource) == nil || Involved(tx, h) {
		return nil
	}
	return outsideSurface
}

// outsideSurface does not name the record's team or session, since the caller may know only its id.
func outsideSurface(tx *op.Tx, h table.Header) error {
	target, _ := contract.ParseTarget(h.Resource(tx))
	return op.Denied("this belongs to a %s that is outside the read surface of %s; contract.show lists what is inside", target.Kind, tx.Caller.Name)
}

// CheckSurface refuses a caller whose roles do not let it read a resource, such as team:ward or key:menu:today.
// It is for names that are no record, so it does not know what the caller wrote or was sent.
func CheckSurface(tx *op.Tx, resource string) error {
	if !Confined(tx) {
		return nil
	}
	target, err := contract.ParseTarget(resource)
	if err != nil {
		return op.Invalid("%v", err)
	}
	rules := contracts.Current(tx)
	if target.Kind == contract.Memory { // an identity and all that it spawned count as one
		author := contract.Target{Kind: contract.Memory, Name: op.Author(target.Name)}
		if tx.Caller.SameAuthor(target.Name) || rules.Check(reader(tx), contract.Read, author).Allowed {
			return nil
		}
	}
	return contracts.Refusal(rules.Check(reader(tx), contract.Read, target))
}
