// Package access decides who may read what is about a person: need to know.
//
// A record that is tagged with subjects is read only by its author, its audience,
// holders of a grant for each of its subjects, and human stewards. A spawned
// identity counts as the one that it descends from, so it never has more than that.
package access

import (
	"slices"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the operations on grants.
var Feature = op.Feature{
	Rows:      []*op.Row{grantOp, revokeOp, listOp, emergencyOp, emergenciesOp, acknowledgeOp},
	Observers: []func(*op.Member) op.Observer{grantIndexes.Observer},
}

func init() {
	table.AddGuard(table.Guard{
		Check: needToKnow,
		Idle:  func(tx *op.Tx) bool { return !table.AnyTagged(tx) || KnowsEveryone(tx) },
		Basis: grantsBasis,
	})
}

func needToKnow(tx *op.Tx, h table.Header) table.Refusal {
	for subject := range h.Subjects() {
		if governs(tx.Caller) || covered(tx, tx.Caller, subject) {
			continue
		}
		if Involved(tx, h) {
			break
		}
		return RefusalOfRecord
	}
	return nil
}

// RefusalOfRecord is Refusal for a guard.
func RefusalOfRecord(tx *op.Tx, _ table.Header) error { return Refusal(tx) }

// Involved reports whether the caller is a record's author, or in its audience.
func Involved(tx *op.Tx, h table.Header) bool {
	return h.Involves(tx, tx.Caller.SameAuthor, func(role string) bool { return holds(tx, tx.Caller, role) })
}

// Refusal tells the caller that something is about a person whom it has no need to know. It does not say whom.
func Refusal(tx *op.Tx) error {
	route := "a human steward can allow it with access.grant"
	if tx.Caller.Human {
		route += ", or you can let yourself in for an hour with access.emergency"
	}
	return op.Denied("this is about a person for whom %s has no grant; %s", tx.Caller.Name, route)
}

// Knows reports whether the caller may read what is about all these subjects, without being its author or audience.
func Knows(tx *op.Tx, subjects ...op.Subject) bool { return KnownTo(tx, tx.Caller, subjects...) }

// KnownTo is Knows for any identity, such as the one whose proposal the caller approves.
func KnownTo(tx *op.Tx, who op.Caller, subjects ...op.Subject) bool {
	return governs(who) || !slices.ContainsFunc(subjects, func(s op.Subject) bool { return !covered(tx, who, s.Canonical()) })
}

// covered reports whether any grant that an identity holds, in any way, matches a canonical subject.
func covered(tx *op.Tx, who op.Caller, subject string) bool {
	var buffer [4]string // so that a usual check allocates nothing
	names := appendHolders(buffer[:0], tx, who)
	if granted, known := grantedInMemory(tx, names, subject); known {
		return granted
	}
	return slices.ContainsFunc(names, func(holder string) bool { return grantedInStore(tx, holder, subject) })
}

// KnowsEveryone reports whether Knows is true of any subject.
func KnowsEveryone(tx *op.Tx) bool {
	return governs(tx.Caller) || slices.ContainsFunc(holders(tx, tx.Caller), func(holder string) bool { return holdsEveryone(tx, holder) })
}

// Lifted reports whether a grant of everyone to everyone has turned need to know off.
func Lifted(tx *op.Tx) bool { return holdsEveryone(tx, identity.Everyone) }

func holdsEveryone(tx *op.Tx, holder string) bool {
	_, found := byHolder.Lookup(tx, grantKey(holder, everySubject))
	return found
}

func governs(c op.Caller) bool { return c.IsHumanSteward() || c.Door == op.DoorServer }

// holders returns each name under which the caller may have been given a grant.
func holders(tx *op.Tx, who op.Caller) []string { return appendHolders(nil, tx, who) }

func appendHolders(names []string, tx *op.Tx, who op.Caller) []string {
	names = append(names, op.Author(who.Name), identity.Everyone)
	for _, role := range who.Roles {
		if holds(tx, who, role) {
			names = append(names, table.RoleAudience(role))
		}
	}
	return names
}

// holds reports whether the caller has a role. An agent does not have one that the contract keeps for people.
func holds(tx *op.Tx, who op.Caller, role string) bool {
	declared := contracts.Current(tx).Role(role)
	return slices.Contains(who.Roles, role) && (declared == nil || !declared.Human || who.Human)
}

// Holds reports whether an identity has a role in such a way that the role's grants are its own.
func Holds(tx *op.Tx, who identity.Identity, role string) bool {
	return holds(tx, op.Caller{Subject: tiers.Subject{Human: who.IsHuman()}, Roles: who.Roles}, role)
}
