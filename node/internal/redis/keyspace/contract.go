package keyspace

import (
	"bytes"
	"cmp"
	"iter"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// effect is what a change did to a key, from the least to the most.
type effect uint8

const (
	nothing  effect = iota
	adding          // all that was there is as it was
	altering        // anything else
)

// grant is what the contract lets the caller do to an open key.
type grant struct {
	governed bool
	upTo     effect
	role     string // that allows it, if one does
}

func keyTarget(name string) contract.Target { return contract.Target{Key: true, Name: name} }

func contractShows(tx *op.Tx, scope contract.Scope, caller op.Caller, name string) bool {
	return !scope.Governed() || scope.Check(contracts.Actor(tx, caller), contract.Read, keyTarget(name)).Allowed
}

// admit settles the key's grant. It refuses an outsider by the key's name alone,
// so that no answer tells them whether the key exists or what it holds.
func (k *Key) admit() error {
	tx, target := k.db.tx, keyTarget(k.Name())
	scope := k.db.contract.Scope(target)
	if !scope.Governed() {
		return nil
	}
	tx.Touch("key", k.Name())
	who := contracts.Actor(tx, tx.Caller)
	if k.use&writing == 0 {
		return contracts.Refusal(scope.Check(who, contract.Read, target))
	}
	if k.grant = grantIn(scope, who, target); k.grant.upTo == nothing && !scope.Check(who, contract.Read, target).Allowed {
		return k.refusal()
	}
	return nil
}

func grantIn(scope contract.Scope, who contract.Actor, target contract.Target) grant {
	v := scope.Check(who, contract.Write, target)
	if v.Allowed && !v.KeptWhole {
		return grant{governed: true, upTo: altering, role: v.Role}
	}
	if v = scope.Check(who, contract.Append, target); v.Allowed {
		return grant{governed: true, upTo: adding, role: v.Role}
	}
	return grant{governed: true}
}

// settle refuses a change that goes beyond the grant, and notes any other in the caller's run.
func (k *Key) settle(did effect) error {
	if k.grant.governed && did > k.grant.upTo {
		return k.refusal()
	}
	if k.grant.role != "" {
		contracts.NoteKeyChange(k.db.tx, k.grant.role, keyTarget(k.Name()))
	}
	return nil
}

func (k *Key) refusal() error {
	c, who, target := k.db.contract, contracts.Actor(k.db.tx, k.db.tx.Caller), keyTarget(k.Name())
	inRun := contract.Actor{Subject: who.Subject, Roles: who.Roles}
	if v := c.Check(who, contract.Append, target); !v.Allowed && c.Check(inRun, contract.Append, target).Allowed {
		return contracts.Refusal(v) // the run is what stands in the way
	}
	route := "ask a human steward to change the contract"
	if k.Type() == String && k.db.number == 0 && c.Check(who, contract.Propose, target).Allowed {
		route = "use proposal.open"
	}
	return cmp.Or[error](contracts.Refusal(c.Check(who, contract.Write, target)),
		op.Denied("%s may not write %.200s: it is append-only, so nothing in it may be changed, removed or given an expiry; add to it, or %s", who.Name, target, route))
}

// governed yields, each once, the keys that the contract governs, with what it says of them.
func (db DB) governed() iter.Seq2[Key, contract.Scope] {
	return func(yield func(Key, contract.Scope) bool) {
		var outer string
		for i, prefix := range db.contract.KeyPrefixes() {
			if i > 0 && strings.HasPrefix(prefix, outer) {
				continue
			}
			outer = prefix
			for k := range db.every(table.Prefix(prefix)) {
				if scope := db.contract.Scope(keyTarget(k.Name())); scope.Governed() && !yield(k, scope) {
					return
				}
			}
		}
	}
}

// settleAll judges a flush or a swap, which alters every key of the database.
func (db DB) settleAll() error {
	who := contracts.Actor(db.tx, db.tx.Caller)
	// Only a human steward sees every key. To anyone else, success would tell that no closed key is there.
	if (!who.Human || who.Tier < tiers.Steward) && len(db.contract.KeyPrefixes()) > 0 {
		return op.Denied("the contract governs keys, so %s needs a human steward; delete or move the keys that you may change by name", db.tx.Call.Row.Name)
	}
	for k, scope := range db.governed() {
		k.grant = grantIn(scope, who, keyTarget(k.Name()))
		if err := k.settle(altering); err != nil {
			return op.Denied("database %d holds a key that the contract keeps from you. Have its writer delete it, or release it with contract.apply. %v", db.number, err)
		}
	}
	return nil
}

// What counts as adding is decided here, for every command. Unless
// the caller may only add, nothing is read to find out.

// effectOfPut is that of giving the key a whole value. One that
// happens to start with the old value, as 10 does with 1, still replaces it.
func (k *Key) effectOfPut(event Event, expires op.Instant) effect {
	if expires == k.Expires() && (!k.Exists() || event == "append") {
		return adding
	}
	return altering
}

// notePut records whether storing an element alters one that is there. Call it before the store.
func (c *Collection) notePut(name string, value []byte, tag uint64) {
	if c.key.grant.upTo != adding {
		return
	}
	if old, ok := c.Get(name); ok && (old.Tag != tag || !bytes.Equal(c.Value(old), value)) {
		c.altered = true
	}
}

// effectOfSave is that of all that was done to the collection since it was opened.
func (c *Collection) effectOfSave(event Event) effect {
	switch k := c.key; {
	case c.expires != k.Expires():
		return altering
	case !k.Exists():
		return adding
	case c.altered || c.stored == "": // or it takes the place of what the key held
		return altering
	case c.holds == Stream && event == "xadd": // its header counts the entries, and its other elements are groups
		return adding
	case c.holds != Stream && c.stored == c.prefix+string(c.Header): // a list's tells of an insertion in the middle
		return adding
	}
	return altering
}
