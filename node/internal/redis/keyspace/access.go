package keyspace

import (
	"iter"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// MayKnowName reports whether the caller may read a key of that name, whoever created it.
func MayKnowName(tx *op.Tx, name string) bool { return Numbered(tx, 0).shows(name, 0) }

// Public reports whether every observer may read a key of that name, and the contract leaves it alone.
func Public(tx *op.Tx, name string) bool {
	rules, anyObserver := keyrule.Current(tx), op.Caller{Subject: tiers.Subject{Tier: tiers.Observer}}
	return rulesShow(rules, anyObserver, name) && len(rules.About(name).Subjects) == 0 &&
		!contracts.Current(tx).Scope(keyTarget(name)).Governed()
}

// shows reports whether the caller may read the key that has this name and tag.
func (db DB) shows(name string, t tag) bool {
	return rulesShow(db.rules, db.tx.Caller, name) && db.contractShows(name, t) && knows(db.tx, db.rules.About(name), t)
}

// mayOpen is shows, but also true of an absent key that the caller could create.
func (db DB) mayOpen(name string, t tag) bool {
	return db.shows(name, t) ||
		t == 0 && rulesShow(db.rules, db.tx.Caller, name) && db.mayCreate(name) && knows(db.tx, db.rules.About(name), 0)
}

func rulesShow(rules *keyrule.Rules, caller op.Caller, name string) bool {
	for rule := range rules.Covering(name) {
		if rule.Check(caller.Subject, tiers.ReadKey, false) != nil {
			return false
		}
	}
	return true
}

// allow returns the refusal of the first rule that forbids the action. A key
// that any rule covers goes into the audit trail.
func (k *Key) allow(action tiers.KeyAction) error {
	if !k.ruled {
		return nil
	}
	tx := k.db.tx
	for rule := range k.db.rules.Covering(k.Name()) {
		tx.Touch("key", k.Name())
		if err := rule.Check(tx.Caller.Subject, action, k.isForeign()); err != nil {
			return op.Denied("%v", err)
		}
	}
	return nil
}

func (k *Key) isForeign() bool { return k.Exists() && k.Creator() != k.db.tx.Caller.Number }

func (k *Key) allowPut(expires op.Instant) error {
	if err := k.allow(tiers.WriteKey); err != nil || expires == k.Expires() {
		return err
	}
	return k.allowExpiry(expires)
}

// allowExpiry treats an earlier expiry as the deletion that it leads to, and a later one as a write.
func (k *Key) allowExpiry(expires op.Instant) error {
	if k.Exists() && isSooner(expires, k.Expires()) {
		return k.allow(tiers.DeleteKey)
	}
	return k.allow(tiers.WriteKey)
}

// readable yields the parts of the span that the key rules let the caller read, in order.
func (db DB) readable(names table.Span) iter.Seq[table.Span] {
	return func(yield func(table.Span) bool) {
		for _, rule := range db.rules.All {
			if names.To != "" && rule.Prefix >= names.To {
				break
			}
			if rule.Check(db.tx.Caller.Subject, tiers.ReadKey, false) == nil {
				continue
			}
			hidden := table.Prefix(rule.Prefix)
			if names.From < hidden.From && !yield(table.Span{From: names.From, To: hidden.From}) || hidden.To == "" {
				return
			}
			names.From = max(names.From, hidden.To)
		}
		yield(names)
	}
}

// allowAll checks the actions on every key of the database, visiting only those whose creator matters.
func (db DB) allowAll(actions ...tiers.KeyAction) error {
	who := db.tx.Caller
	if !keyrule.KnowsEveryKey(db.tx) { // whatever keys there are, or success would tell that there is none
		return op.Denied("some keys are about people, so %s needs a human steward, or an access.grant of every subject", db.tx.Call.Row.Name)
	}
	for _, rule := range db.rules.All {
		for _, action := range actions {
			if rule.Check(who.Subject, action, true) == nil {
				continue
			}
			for k := range db.every(table.Prefix(rule.Prefix)) {
				if err := rule.Check(who.Subject, action, k.isForeign()); err != nil {
					return op.Denied("database %d holds a key that you may not %s: %v", db.number, action, err)
				}
			}
		}
	}
	return nil
}

// SetCreator hands an existing key to another identity, as its author. The caller has decided that it may.
func (k *Key) SetCreator(number uint64) { k.setTag(tag(number<<creatorShift) | k.tag()&tag(Any)) }

func (k *Key) setTag(t tag) {
	keys.Amend(k.db.tx, k.path, uint64(t), op.Instant(k.record.Expires))
	k.load()
}
