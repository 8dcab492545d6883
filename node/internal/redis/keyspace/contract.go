package keyspace

import (
	"cmp"
	"iter"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// grant is what the contract lets the caller do to an open key.
type grant struct {
	governed bool
	upTo     effect
	role     string // that allows it, if one does
}

func keyTarget(name string) contract.Target { return contract.Target{Kind: contract.Key, Name: name} }

// contractShows reports whether the contract lets the caller read the key that has this name and tag.
// A role's surface includes the keys that its holder created, unless they are closed to it.
func (db DB) contractShows(name string, t tag) bool {
	tx, scope := db.tx, db.contract.Scope(keyTarget(name))
	if !scope.Governed() && (!access.Confined(tx) || isCreator(tx, t)) {
		return true
	}
	who := contracts.Actor(tx, tx.Caller)
	v := scope.Check(who, contract.Read, keyTarget(name))
	return v.Allowed || v.Owner == "" && isCreator(tx, t) && scope.Check(who, contract.Append, keyTarget(name)).Allowed
}

// admitToSurface refuses a holder of roles any use of a key that is open to others, but not in its surface.
// One who could create the key may see that it is absent.
func (k *Key) admitToSurface(scope contract.Scope) error {
	tx, name := k.db.tx, k.Name()
	if !access.Confined(tx) || k.db.contractShows(name, k.tag()) || !k.Exists() && k.db.mayCreate(name) {
		return nil
	}
	tx.Touch("key", name)
	return contracts.Refusal(scope.Check(contracts.Actor(tx, tx.Caller), contract.Read, keyTarget(name)))
}

// admit settles the key's grant. It refuses an outsider by the key's name alone,
// so that no answer tells them whether the key exists or what it holds.
func (k *Key) admit() error {
	tx, target := k.db.tx, keyTarget(k.Name())
	scope := k.db.contract.Scope(target)
	if !scope.Governed() {
		return k.admitToSurface(scope)
	}
	tx.Touch("key", k.Name())
	who := contracts.Actor(tx, tx.Caller)
	if k.use&writing == 0 {
		return contracts.Refusal(scope.Check(who, contract.Read, target))
	}
	if k.grant = grantIn(scope, who, target); k.grant.upTo == nothing && !scope.Check(who, contract.Read, target).Allowed {
		return k.refusal()
	}
	if k.grant.role == "" { // it may be append-only, and yet no role's
		return k.admitToSurface(scope)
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
		for k := range db.under(db.contract.KeyPrefixes()) {
			if scope := db.contract.Scope(keyTarget(k.Name())); scope.Governed() && !yield(k, scope) {
				return
			}
		}
	}
}

// settleAll judges a flush or a swap, which alters every key of the database.
func (db DB) settleAll() error {
	who := contracts.Actor(db.tx, db.tx.Caller)
	// Only a human steward sees every key. To anyone else, success would tell that no closed key is there.
	if !db.tx.Caller.IsHumanSteward() && len(db.contract.KeyPrefixes()) > 0 {
		return op.Denied("the contract governs keys, so %s needs a human steward; delete or move the keys that you may change by name", db.tx.Call.Row.Name)
	}
	if access.Confined(db.tx) && !db.contract.ReadsEveryKey(who) {
		return op.Denied("%s would change keys outside the read surface of %s; delete or move keys by name", db.tx.Call.Row.Name, who.Name)
	}
	for k, scope := range db.governed() {
		k.grant = grantIn(scope, who, keyTarget(k.Name()))
		if err := k.settle(altering); err != nil {
			return op.Denied("database %d holds a key that the contract keeps from you. Have its writer delete it, or release it with contract.apply. %v", db.number, err)
		}
	}
	return nil
}
