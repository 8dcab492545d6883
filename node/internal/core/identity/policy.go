package identity

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// The levels of audit.
const (
	AuditGoverned = "governed"
	AuditAll      = "all"
)

// Policy is the cluster's, and the same on every member.
type Policy struct {
	Anonymous tiers.Tier `json:"anonymous"`
	Audit     string     `json:"audit"`
	Profile   string     `json:"profile"`
	// Quota bounds the bytes of all records. Zero is none.
	Quota int64 `json:"quota_bytes,omitempty"`
	// UntilFirstIdentity is set while Anonymous is only the default of a new cluster.
	UntilFirstIdentity bool `json:"anonymous_until_first_identity"`
	// Priorities and Aliases are as a steward wrote them. interest.Current applies them.
	Priorities []string            `json:"priorities"`
	Aliases    map[string][]string `json:"aliases"`
	// Language is how search stems words in the Latin script. Empty is English.
	Language search.Language `json:"language,omitempty"`
	// Retention has, by kind, how long a record is kept once it has ended. table.Retain applies it.
	Retention map[string]string `json:"retention,omitempty"`
}

const policyKey = ""

var (
	policies      = table.New[Policy]("policy")
	policyInForce = table.AsSetting(policies, policyKey)
)

func init() {
	live.DeclareLanguage(func(tx *op.Tx) search.Language {
		p, _ := CurrentPolicy(tx)
		return cmp.Or(p.Language, search.English)
	})
}

// CurrentPolicy returns the policy, and false in a cluster that is yet to be founded.
func CurrentPolicy(tx *op.Tx) (Policy, bool) {
	if p := policyInForce.Get(tx); p != nil {
		return *p, true
	}
	return Policy{}, false
}

// PolicyChange is the parts of the policy to set.
type PolicyChange struct {
	Anonymous *tiers.Tier `json:"anonymous,omitempty" choices:"none,observer,contributor,validator,steward" help:"the tier of a loopback caller with no token"`
	Audit     string      `json:"audit,omitempty" choices:"governed,all" help:"whether every Redis command is recorded too"`
	Profile   string      `json:"profile,omitempty" choices:"standard,hipaa" help:"hipaa turns every safeguard on, and keeps them on"`
	Quota     Size        `json:"quota,omitempty" help:"the most that all records may take, such as 20GiB, or none"`

	Priorities []interest.Name `json:"priorities,omitempty" help:"interests, the most important first; an empty list clears them"`
	Aliases    aliasesInput    `json:"aliases,omitzero" help:"the other names of each interest, as {\"latency\":[\"speed\"]}; replaces them all, and {} clears them"`

	Language string `json:"language,omitempty" choices:"danish,dutch,english,finnish,french,german,hungarian,irish,italian,norwegian,portuguese,romanian,spanish,swedish,turkish" help:"whose word endings search ignores in the Latin script (default english); a change builds the search index again"`

	Retention retentionInput `json:"retention,omitzero" help:"how long to keep each kind of record once it has ended, as {\"mail\":\"90d\"}; none keeps a kind for good, and kinds left out stay as they are"`
}

// With returns the policy after the change.
func (p Policy) With(change PolicyChange) (Policy, error) {
	if change.Anonymous != nil {
		p.Anonymous, p.UntilFirstIdentity = *change.Anonymous, false
	}
	if change.Priorities != nil {
		p.Priorities = op.Strings(change.Priorities)
	}
	if change.Aliases.byInterest != nil {
		p.Aliases = change.Aliases.byInterest
	}
	if change.Retention.byKind != nil {
		p.Retention = change.Retention.over(p.Retention)
	}
	p.Language = cmp.Or(search.Language(change.Language), p.Language)
	p.Audit, p.Profile = cmp.Or(change.Audit, p.Audit), cmp.Or(change.Profile, p.Profile)
	if p.Audit != AuditGoverned && p.Audit != AuditAll {
		return p, errors.New("audit must be governed or all")
	}
	if change.Quota != "" {
		var err error
		if p.Quota, err = change.Quota.bytes(); err != nil {
			return p, err
		}
	}
	return p.withProfile(change)
}

// NewPolicy lets a laptop work with no set-up.
var NewPolicy = Policy{
	Anonymous: tiers.Contributor, UntilFirstIdentity: true, Audit: AuditGoverned, Profile: ProfileStandard,
	Priorities: []string{}, Aliases: map[string][]string{},
}

// endOpenAccess returns what to tell the caller, if this ends a new cluster's anonymous access.
func endOpenAccess(tx *op.Tx) (notice string) {
	p, _ := CurrentPolicy(tx)
	if !p.UntilFirstIdentity {
		return ""
	}
	p.Anonymous, p.UntilFirstIdentity = tiers.None, false
	policies.Put(tx, policyKey, p)
	tx.EmitToAll(RightsTopic(Default))
	return "From now on every caller needs a token. To keep anonymous access on loopback, run: folkmoot policy set --anonymous contributor"
}

// SetPolicyRow declares policy.set. checkSafeguards says why the members are not ready for the hipaa profile.
func SetPolicyRow(checkSafeguards func(*op.Tx) error) *op.Row {
	return op.WithDryRun(op.Write(op.Spec{
		Name: "policy.set",
		Help: "Change the cluster's policy.",
		Tier: tiers.Steward, Human: true, Resource: "policy",
	}, func(tx *op.Tx, in setPolicyInput) (out policySet, err error) {
		before, _ := CurrentPolicy(tx)
		p, err := before.With(in.PolicyChange)
		if err != nil {
			return out, op.Invalid("%v", err)
		}
		if p.Profile != before.Profile && !in.DryRun {
			tx.About("policy", "profile="+p.Profile)
		}
		if p.Hipaa() && !before.Hipaa() {
			if err := checkSafeguards(tx); err != nil {
				return out, err
			}
		}
		if in.DryRun {
			tx.Explain("", "dry run")
			return policySet{p, true, in.Retention.count(tx)}, nil
		}
		policies.Put(tx, policyKey, p)
		in.Retention.apply(tx)
		tx.Explain("", op.Changes(before, p)...)
		tx.EmitToAll(RightsTopic(Default))
		return policySet{Policy: p}, interest.Adopt(tx, p.Priorities, p.Aliases)
	}))
}

type setPolicyInput struct {
	PolicyChange
	DryRun bool `json:"dry_run,omitempty" help:"change nothing, and count what the retention given would remove now"`
}

type policySet struct {
	Policy
	DryRun   bool       `json:"dry_run,omitempty"`
	Outlived []outlived `json:"outlived,omitempty" help:"of a dry run: what each retention would remove now"`
}

var showPolicyOp = op.Read(op.Spec{
	Name: "policy.show",
	Help: "Show the cluster's policy.",
	Tier: tiers.Observer, Resource: "policy",
}, func(tx *op.Tx, _ op.None) (Policy, error) {
	p, _ := CurrentPolicy(tx)
	return p, nil
})

type founding struct {
	Policy    Policy `json:"policy"`
	TokenHash string `json:"token_hash"`
}

// Founding is the call that gives a new cluster its policy and its first human steward.
func Founding(policy Policy, adminToken string) op.Call {
	return op.NewCall(foundOp, founding{policy, hash(adminToken)})
}

var foundOp = op.Write(op.Spec{Name: "cluster.found", Resource: "policy", Internal: true}, func(tx *op.Tx, in founding) (op.None, error) {
	if _, founded := CurrentPolicy(tx); founded {
		return op.None{}, op.Conflict("the cluster is already founded")
	}
	policies.Put(tx, policyKey, in.Policy)
	admin := Identity{Name: "admin", Kind: human, Tier: tiers.Steward, Roles: []string{}, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time()}
	issue(tx, newAccount(tx, admin), in.TokenHash)
	for _, seed := range tx.Member().Catalog.Seeds {
		seed(tx)
	}
	return op.None{}, nil
})

const (
	// minQuota also catches a size whose unit was left out.
	minQuota = 64 << 10
	maxQuota = 1 << 50
)

// Size is a quota as a person writes it.
type Size string

// UnmarshalJSON implements json.Unmarshaler. A number is bytes.
func (s *Size) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = Size(data)
	}
	return nil
}

func (s Size) bytes() (int64, error) {
	text := strings.TrimSpace(string(s))
	if strings.EqualFold(text, "none") {
		return 0, nil
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || n != 0 && n < minQuota || n > maxQuota {
		return 0, errors.New("quota must be a size from 64KiB to 1PiB, such as 500MiB or 20GB, or none")
	}
	return int64(n), nil
}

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
