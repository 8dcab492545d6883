package identity

import (
	"reflect"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Accounts is what a ledger carries of the identities, so that a restore brings back no right that was taken away.
type Accounts []account

// revokedTopic has an event when a steward changes a spawned identity, or a sign-in ends.
// Their records change too often for the ledger to follow each change.
const revokedTopic = "identity.revoked"

// CurrentAccounts leaves out the spawned identities that have the rights which they began with.
func CurrentAccounts(tx *op.Tx) (all Accounts) {
	for _, a := range accounts.Scan(tx, table.All) {
		all = append(all, a)
	}
	for _, a := range spawned.Scan(tx, table.All) {
		if a.Disabled || a.Tier != tiers.Contributor {
			all = append(all, a)
		}
	}
	return all
}

// Changed reports whether an entry has changed the policy or an account, or ended a sign-in.
func Changed(effects op.Effects) bool {
	return accounts.AnyChanged(effects) || policies.AnyChanged(effects) ||
		slices.ContainsFunc(effects.Events, func(e op.Event) bool { return e.Topic == revokedTopic })
}

// Narrowed returns the accounts of an older state that have since lost something, as they are without it.
// own says that the later ones are of the same cluster, and not of one that was restored from it.
func (later Accounts) Narrowed(tx *op.Tx, own bool) (narrowed Accounts) {
	byNumber := map[uint64]account{}
	for _, a := range later {
		byNumber[a.Number] = a
	}
	for _, t := range []table.Table[account]{accounts, spawned} {
		for name, was := range t.Scan(tx, table.All) {
			now, listed := byNumber[was.Number]
			if !listed && isSpawned(name) {
				now.Name, now.Tier = name, tiers.Contributor
			}
			if a := was.narrowedTo(now, own); now.Name == name && !reflect.DeepEqual(a, was) {
				narrowed = append(narrowed, a)
			}
		}
	}
	return narrowed
}

func (a account) narrowedTo(later account, own bool) account {
	a.Tier, a.Disabled, a.Runner = min(a.Tier, later.Tier), a.Disabled || later.Disabled, a.Runner && later.Runner
	if isSpawned(a.Name) {
		return a
	}
	// An identity with no role is not kept to what a contract names, so to drop them all could open more than either state did.
	kept := slices.DeleteFunc(slices.Clone(a.Roles), func(role string) bool { return !slices.Contains(later.Roles, role) })
	if len(kept) == 0 && len(later.Roles) > 0 {
		kept = later.Roles
	}
	a.Roles = kept
	if a.SSO != later.SSO || a.SSOIssuer != later.SSOIssuer && a.SSOIssuer != "" {
		a.SSO, a.SSOIssuer = "", ""
	} else {
		a.SSOIssuer = later.SSOIssuer
	}
	if later.Generation > a.Generation && later.TokenHash != a.TokenHash {
		if a.Generation, a.TokenHash = later.Generation, ""; own {
			a.TokenHash, a.term, a.ExpiresAt = later.TokenHash, later.term, later.ExpiresAt
		}
	}
	return a
}

// Store replaces the accounts that Narrowed returned.
func (narrowed Accounts) Store(tx *op.Tx) {
	for _, a := range narrowed {
		if !tableOf(a.Name).Has(tx, a.Name) { // it was spawned, and has ended meanwhile
			continue
		}
		tableOf(a.Name).Put(tx, a.Name, a)
		tx.Touch("identity", a.Name)
		if a.Disabled {
			stopWork(tx, a.Name)
		}
	}
}

// Narrow gives an older state the safeguards of a later policy, and returns what that changed.
func (later Policy) Narrow(tx *op.Tx) (changes []string) {
	before, _ := CurrentPolicy(tx)
	p := before
	if later.Anonymous < p.Anonymous {
		p.Anonymous, p.UntilFirstIdentity = later.Anonymous, false
	}
	if later.Audit == AuditAll {
		p.Audit = AuditAll
	}
	if later.Hipaa() {
		p.Profile, p.UntilFirstIdentity = ProfileHipaa, false
	}
	longer := longerRetention(p.Retention, later.Retention)
	if len(longer.byKind) > 0 {
		p.Retention = longer.over(p.Retention)
		longer.apply(tx)
	}
	if changes = op.Changes(before, p, "anonymous_until_first_identity"); changes != nil {
		policies.Put(tx, policyKey, p)
	}
	return changes
}

// Passes are the hashes of the credentials that last for minutes or hours: sign-ins, console links and the tokens of agents' turns.
type Passes map[string]bool

// CurrentPasses returns those that have not ended.
func CurrentPasses(tx *op.Tx) Passes {
	live := Passes{}
	eachPass(tx, func(hash string, _ func()) { live[hash] = true })
	return live
}

// EndOthers ends the passes of an older state that are not among these.
func (live Passes) EndOthers(tx *op.Tx) {
	eachPass(tx, func(hash string, end func()) {
		if !live[hash] {
			end()
		}
	})
}

func eachPass(tx *op.Tx, visit func(hash string, end func())) {
	for hash := range links.Keys(tx, table.All) {
		visit(hash, func() { links.Delete(tx, hash) })
	}
	for _, s := range signIns.Scan(tx, table.All) {
		visit(s.TokenHash, func() { s.end(tx) })
	}
	for _, a := range spawnedByToken.Scan(tx, table.All) {
		visit(a.TokenHash, func() { Recall(tx, a.Name) })
	}
}
