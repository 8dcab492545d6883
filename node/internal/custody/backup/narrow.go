package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/safeguard"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// accountsPerCall keeps a call's audit records within what one may have.
const accountsPerCall = 100

// Later is the newest ledger of one cluster, written after the backup.
type Later struct {
	erase.Ledger  `json:"-"`
	safeguard.Set `json:"-"`
	// Own is set for the backup's own cluster. The ledger of one that is related to it by a restore may
	// come from another history, so it releases no hold, and brings no token or contract.
	Own bool
}

// Narrowed is what a restore has put in force again, because a ledger shows that it came after the backup.
type Narrowed struct {
	PlacedHolds   int `json:"placed_holds"`
	ReleasedHolds int `json:"released_holds"`
	// Identities are those whose token was replaced, or that had lost a right.
	Identities []string `json:"identities,omitempty"`
	// RevokedGrants counts the backup's grants that had ended since.
	RevokedGrants int `json:"revoked_grants"`
	// KeyRules are the later rules that ask for more than the backup's.
	KeyRules []LaterRule `json:"key_rules,omitempty"`
	// Policy lists the changes to the policy.
	Policy []string `json:"policy,omitempty"`
	// Contract is the version of the later contract that is now in force. OtherContract says
	// that a related cluster has a later one still, which a person has to decide on.
	Contract      int  `json:"contract,omitempty"`
	OtherContract bool `json:"other_contract,omitempty"`
}

// LaterRule is a key rule from after the backup.
type LaterRule struct {
	Prefix  string `json:"prefix"`
	Subject string `json:"subject,omitempty"`
	// NotSet is the cause, if a person has to decide on it.
	NotSet string `json:"not_set,omitempty"`
}

// Narrow applies later safeguards to a restored state, which must have no erasure pending. The backup's own ledger comes first.
func Narrow(ctx context.Context, path Path, ledgers []Later) (Narrowed, error) {
	n := narrowing{ctx: ctx, path: path}
	var held hold.Holds
	for _, later := range ledgers {
		n.revokeGrants(later.EndedGrants)
		n.setKeyRules(later.Set.KeyRules)
		n.placeHolds(later)
		n.narrowIdentities(later)
		n.applyContract(later)
		var changes []string
		n.call(narrowPolicyOp, later.Policy, &changes)
		n.Policy, held = append(n.Policy, changes...), append(held, later.Holds...)
	}
	// Releases come last, so that nothing expires between a hold and a later one that overlaps it.
	if len(ledgers) > 0 && ledgers[0].Own {
		n.releaseHoldsBut(held)
	}
	slices.Sort(n.Identities)
	n.Identities = slices.Compact(n.Identities)
	return n.Narrowed, n.err
}

// narrowing does nothing more once it has an error.
type narrowing struct {
	Narrowed
	ctx  context.Context
	path Path
	err  error
}

func (n *narrowing) look(look func(*op.Tx)) {
	if n.err == nil {
		n.err = n.path.Look(look)
	}
}

func (n *narrowing) call(row *op.Row, input, output any) {
	if n.err == nil {
		result, err := op.DoOne(n.ctx, n.path, op.Server, op.NewCall(row, input))
		n.err = cmp.Or(err, json.Unmarshal(result, &output))
	}
}

func (n *narrowing) revokeGrants(ended access.Ended) {
	for more := len(ended) > 0; more; {
		var count int
		n.call(revokeAgainOp, ended, &count)
		n.RevokedGrants, more = n.RevokedGrants+count, count > 0
	}
}

func (n *narrowing) setKeyRules(rules []tiers.KeyRule) {
	for _, later := range rules {
		rule, differs := later, false
		n.look(func(tx *op.Tx) { rule, differs = keyrule.Current(tx).Stricter(later) })
		report := LaterRule{Prefix: later.Prefix, Subject: later.Subject}
		if later.Subject != "" && rule.Subject != later.Subject {
			report.NotSet = "the backup's rule has the subject " + rule.Subject
		}
		if differs {
			if n.call(setRuleAgainOp, rule, nil); n.err != nil && op.KindOf(n.err) == op.KindTooLarge {
				report.NotSet, n.err = n.err.Error(), nil
			}
		}
		if differs || report.NotSet != "" {
			n.KeyRules = append(n.KeyRules, report)
		}
	}
}

// placeHolds passes over a hold on what another cluster has since erased, since it would bring back the name.
func (n *narrowing) placeHolds(later Later) {
	var missing hold.Holds
	n.look(func(tx *op.Tx) {
		missing = later.Holds.Without(hold.Current(tx).Has).Without(later.ErasedElsewhere(tx))
	})
	for one := range slices.Chunk(missing, 1) {
		n.call(placeAgainOp, one, nil)
		n.PlacedHolds++
	}
}

func (n *narrowing) releaseHoldsBut(held hold.Holds) {
	var ended hold.Holds
	n.look(func(tx *op.Tx) { ended = hold.Current(tx).Without(held.Has) })
	for one := range slices.Chunk(ended, 1) {
		n.call(releaseAgainOp, one, nil)
		n.ReleasedHolds++
	}
}

func (n *narrowing) narrowIdentities(later Later) {
	var narrowed identity.Accounts
	n.look(func(tx *op.Tx) { narrowed = later.Accounts.Narrowed(tx, later.Own) })
	for some := range slices.Chunk(narrowed, accountsPerCall) {
		n.call(narrowIdentitiesOp, some, nil)
	}
	n.call(endPassesOp, later.Passes, nil)
	for _, a := range narrowed {
		n.Identities = append(n.Identities, a.Name)
	}
}

// applyContract takes the later one whole. Two contracts cannot be merged, and that one is the stewards' last word.
func (n *narrowing) applyContract(later Later) {
	var supersedes bool
	n.look(func(tx *op.Tx) { supersedes = later.Contract.Supersedes(tx) })
	if supersedes && later.Own {
		n.call(applyAgainOp, later.Contract, nil)
		n.Contract = later.Contract.Version
	} else if supersedes {
		n.OtherContract = true
	}
}

var narrowRows = []*op.Row{
	revokeAgainOp, setRuleAgainOp, placeAgainOp, releaseAgainOp, narrowIdentitiesOp, endPassesOp, applyAgainOp, narrowPolicyOp,
}

var revokeAgainOp = op.ServerWrite("restore.revoke", func(tx *op.Tx, ended access.Ended) (count int, _ error) {
	return ended.Revoke(tx), nil
})

var setRuleAgainOp = op.ServerWrite("restore.keyrule", func(tx *op.Tx, rule tiers.KeyRule) (op.None, error) {
	tx.About("keyrule", rule.Prefix)
	return op.None{}, keyrule.SetAgain(tx, rule)
})

var placeAgainOp = op.ServerWrite("restore.hold", func(tx *op.Tx, missing hold.Holds) (op.None, error) {
	return op.None{}, missing.PlaceAgain(tx)
})

var releaseAgainOp = op.ServerWrite("restore.release", func(tx *op.Tx, ended hold.Holds) (op.None, error) {
	ended.ReleaseAgain(tx)
	return op.None{}, nil
})

var narrowIdentitiesOp = op.ServerWrite("restore.identity", func(tx *op.Tx, narrowed identity.Accounts) (op.None, error) {
	narrowed.Store(tx)
	return op.None{}, nil
})

var endPassesOp = op.ServerWrite("restore.passes", func(tx *op.Tx, live identity.Passes) (op.None, error) {
	live.EndOthers(tx)
	return op.None{}, nil
})

var applyAgainOp = op.ServerWrite("restore.contract", func(tx *op.Tx, later contracts.Latest) (op.None, error) {
	tx.About("contract", "")
	later.ApplyAgain(tx)
	return op.None{}, nil
})

var narrowPolicyOp = op.ServerWrite("restore.policy", func(tx *op.Tx, later identity.Policy) (changes []string, _ error) {
	if changes = later.Narrow(tx); changes != nil {
		tx.About("policy", "")
		tx.Explain("", changes...)
	}
	return changes, nil
})
