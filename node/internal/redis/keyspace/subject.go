package keyspace

import (
	"slices"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// creatorOf returns the creator of the key that has this tag, or "" if the key is absent or its creator was erased.
func creatorOf(tx *op.Tx, t tag) string {
	name := identity.NameOf(tx, t.creator())
	if t.holds() == None || name == identity.Default && t.creator() != 0 {
		return ""
	}
	return name
}

func isCreator(tx *op.Tx, t tag) bool {
	name := creatorOf(tx, t)
	return name != "" && tx.Caller.SameAuthor(name)
}

// authorOf is creatorOf, unless another has written in the key.
func authorOf(tx *op.Tx, t tag) string {
	if t&coauthored != 0 {
		return ""
	}
	return creatorOf(tx, t)
}

func isAuthor(tx *op.Tx, t tag) bool {
	name := authorOf(tx, t)
	return name != "" && tx.Caller.SameAuthor(name)
}

// knows reports whether the caller needs to know a key: it has a grant for each subject, or is the author.
func knows(tx *op.Tx, about op.About, t tag) bool {
	return len(about.Subjects) == 0 || access.Knows(tx, about.Subjects...) || isAuthor(tx, t)
}

// admitToSubjects refuses a stranger any use of a key that is about a person, in the same words whether or not it exists.
// The one exception is a write to an absent key, since an author needs no grant.
func (k *Key) admitToSubjects() error {
	tx := k.db.tx
	if knows(tx, k.about, k.tag()) || !k.Exists() && k.use&writing != 0 && k.db.mayCreateWithNoGrant(k.Name()) {
		tx.Show(k.about.With()...)
		return nil
	}
	tx.Touch("key", k.Name())
	return access.Refusal(tx)
}

func (db DB) mayCreateWithNoGrant(name string) bool {
	for rule := range db.rules.Covering(name) {
		if rule.GrantToCreate {
			return false
		}
	}
	return db.mayCreate(name)
}

func (db DB) mayCreate(name string) bool {
	tx, target := db.tx, keyTarget(name)
	for rule := range db.rules.Covering(name) {
		if rule.Check(tx.Caller.Subject, tiers.WriteKey, false) != nil {
			return false
		}
	}
	scope := db.contract.Scope(target)
	return tx.Caller.Tier >= tiers.Contributor && (!scope.Governed() || grantIn(scope, contracts.Actor(tx, tx.Caller), target).upTo > nothing)
}

// receive judges a command that is about to put content in the key. Call it before the store.
//
// What the command took from a person's key must stay under that person's name, or need to know, holds and
// erasure would lose it. And once another has written in a key, its creator needs a grant like anyone
// else. Otherwise one could create keys ahead of their use, and read what comes.
func (k *Key) receive() error {
	tx := k.db.tx
	lost := func(source op.Subject) bool {
		return !slices.ContainsFunc(k.about.Subjects, func(own op.Subject) bool { return own.Compare(source) == 0 })
	}
	if slices.ContainsFunc(tx.Trace.Sources, lost) && !tx.Caller.IsHumanSteward() {
		tx.Touch("key", k.Name())
		return op.Denied("this would put what is about a person in a key that is not about them; " +
			"use a name with the same subject, or ask a human steward")
	}
	if len(k.about.Subjects) > 0 && k.Exists() && !isAuthor(tx, k.tag()) {
		k.record.Tag |= uint64(coauthored)
	}
	return nil
}
