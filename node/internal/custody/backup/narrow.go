package backup

import (
	"cmp"
	"context"
	"encoding/json"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Narrowed is what a restore has closed again, because the ledger shows that it was closed after the backup.
type Narrowed struct {
	// RevokedGrants counts the backup's grants that had ended since.
	RevokedGrants int `json:"revoked_grants"`
	// KeyRules are the later rules with a subject that the backup did not have.
	KeyRules []LaterRule `json:"key_rules,omitempty"`
}

// LaterRule is a key rule from after the backup.
type LaterRule struct {
	Prefix  string `json:"prefix"`
	Subject string `json:"subject"`
	// NotSet is the cause, if a person has to decide on it.
	NotSet string `json:"not_set,omitempty"`
}

// Narrow applies to a restored state what a later ledger of the same cluster says of access. It never opens anything.
func Narrow(ctx context.Context, path op.Path, later erase.Ledger) (n Narrowed, _ error) {
	for more := len(later.EndedGrants) > 0; more; {
		var count int
		result, err := op.DoOne(ctx, path, op.Server, op.NewCall(revokeAgainOp, later.EndedGrants))
		if err = cmp.Or(err, json.Unmarshal(result, &count)); err != nil {
			return n, err
		}
		n.RevokedGrants, more = n.RevokedGrants+count, count > 0
	}
	for _, rule := range later.SubjectRules {
		var adopted bool
		result, err := op.DoOne(ctx, path, op.Server, op.NewCall(adoptRuleOp, rule))
		switch err = cmp.Or(err, json.Unmarshal(result, &adopted)); {
		case op.KindOf(err) == op.KindConflict, op.KindOf(err) == op.KindTooLarge:
			n.KeyRules = append(n.KeyRules, LaterRule{rule.Prefix, rule.Subject, err.Error()})
		case err != nil:
			return n, err
		case adopted:
			n.KeyRules = append(n.KeyRules, LaterRule{Prefix: rule.Prefix, Subject: rule.Subject})
		}
	}
	return n, nil
}

var revokeAgainOp = op.ServerWrite("restore.revoke", func(tx *op.Tx, ended access.Ended) (count int, _ error) {
	return ended.Revoke(tx), nil
})

var adoptRuleOp = op.ServerWrite("restore.keyrule", func(tx *op.Tx, rule tiers.KeyRule) (adopted bool, err error) {
	if adopted, err = keyrule.AdoptSubject(tx, rule); adopted {
		tx.About("keyrule", rule.Prefix)
	}
	return adopted, err
})
