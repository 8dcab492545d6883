package identity

import (
	"errors"
	"fmt"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// The profiles.
const (
	ProfileStandard = "standard"
	ProfileHipaa    = "hipaa"
)

// Hipaa reports whether every safeguard must be on.
func (p *Policy) Hipaa() bool { return p.Profile == ProfileHipaa }

// Weakenings names the parts of a change that the hipaa profile forbids.
func (c PolicyChange) Weakenings() (named []string) {
	if c.Anonymous != nil && *c.Anonymous != tiers.None {
		named = append(named, "callers with no token would be admitted (make --anonymous none)")
	}
	if c.Audit != "" && c.Audit != AuditAll {
		named = append(named, "not every command would be audited (make --audit all)")
	}
	return named
}

// withProfile turns on the safeguards that the profile asks of the policy.
func (p Policy) withProfile(change PolicyChange) (Policy, error) {
	switch weak := change.Weakenings(); {
	case p.Profile == ProfileStandard:
	case !p.Hipaa():
		return p, errors.New("profile must be standard or hipaa")
	case weak != nil:
		return p, fmt.Errorf("the hipaa profile keeps every safeguard on, and with this %s", strings.Join(weak, ", and "))
	default:
		p.Anonymous, p.UntilFirstIdentity, p.Audit = tiers.None, false, AuditAll
	}
	return p, nil
}

// profileObserver keeps Member.Hipaa in step with the policy.
type profileObserver struct{}

func newProfileObserver(*op.Member) op.Observer { return profileObserver{} }

func (profileObserver) Rebuild(tx *op.Tx) {
	policy, _ := CurrentPolicy(tx)
	if hipaa := &tx.Member().Hipaa; hipaa.Load() != policy.Hipaa() {
		hipaa.Store(policy.Hipaa())
	}
}

func (o profileObserver) Applied(tx *op.Tx, _ op.Effects) { o.Rebuild(tx) }
