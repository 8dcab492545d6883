// Package identity keeps who may call, with what rights, and the cluster's policy.
package identity

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the identity and policy operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		whoamiOp, addOp, updateOp, rotateOp, listOp, linkOp, redeemOp,
		admitOp, renewSignInOp, endSignInOp, showPolicyOp, foundOp, resetOp,
	},
	Observers: []func(*op.Member) op.Observer{newProfileObserver},
}

const (
	// Default is the name of a caller with no token, where policy admits one.
	Default = "default"
	// defaultNumber is not given out by the counter, which starts at one.
	defaultNumber = 0

	human = "human"
	agent = "agent"
)

// Identity is a person or an agent that holds a token.
type Identity struct {
	Name      string     `json:"name"`
	Kind      string     `json:"kind"`
	Tier      tiers.Tier `json:"tier"`
	Roles     []string   `json:"roles"`
	Disabled  bool       `json:"disabled"`
	Runner    bool       `json:"runner,omitempty"`
	Only      op.Only    `json:"only,omitempty" help:"all that it may read, if it is kept to one thing"`
	SSO       string     `json:"sso,omitempty" help:"the person's sub, for single sign-on"`
	SSOIssuer string     `json:"sso_issuer,omitempty" help:"the issuer at which they have it"`
	CreatedBy string     `json:"created_by"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at,omitzero" help:"when its token ends"`
	Reason    string     `json:"reason,omitempty"` // of the last update that gave one
}

type account struct {
	Identity
	Number     uint64 `json:"number"`
	Generation uint64 `json:"generation"`
	TokenHash  string `json:"token_hash"`
	term
}

var (
	accounts = table.New[account]("identity")
	numbers  = table.Counter("identity")
	names    = table.New[string]("identity.number")
)

var (
	byRole = table.NewIndex(accounts, "role", func(a account) []string {
		if a.Disabled {
			return nil
		}
		return a.Roles
	})
	byToken        = table.NewIndex(accounts, "token", account.tokenKeys)
	spawnedByToken = table.NewIndex(spawned, "token", account.tokenKeys)
)

func init() {
	declareAccounts(accounts, table.Export{
		First: true,
		Notice: "An imported identity has no token until `folkmoot identity rotate NAME` gives it one. " +
			"As after `identity add`, a new cluster now admits nobody without a token.",
		Named: func(l op.Label) (string, bool) { return strings.CutPrefix(string(l), string(op.AuthorLabel(""))) },
	})
	declareAccounts(spawned, table.Export{Inner: true, Counters: []table.Counter{spawns}})
	table.Announce("identity", func(tx *op.Tx, name string) (string, bool) {
		return name, name == tx.Caller.Name || tx.Caller.Tier >= tiers.Steward
	}, accounts)
	table.Announce("policy", func(*op.Tx, string) (string, bool) { return "policy", true }, policies)
}

func declareAccounts(t table.Table[account], export table.Export) {
	table.Declare(t, table.Spec[account]{
		Deadline: func(a account) op.Instant { return a.Ends },
		// The calls that wait are woken, and then find their token over.
		Timeout: func(tx *op.Tx, a *account) { tx.EmitToAll(RightsTopic(a.Name)) },
		Export:  export,
	})
	exportWithoutTokens(t)
}

func newAccount(tx *op.Tx, i Identity) account {
	a := account{Identity: i, Number: numbers.Next(tx)}
	names.Put(tx, strconv.FormatUint(a.Number, 10), a.Name)
	return a
}

// NameOf returns the name of the identity with that Caller.Number.
func NameOf(tx *op.Tx, number uint64) string {
	name, _ := names.Get(tx, strconv.FormatUint(number, 10))
	return cmp.Or(name, Default)
}

// NumberOf reverses NameOf.
func NumberOf(tx *op.Tx, name string) (uint64, error) {
	if name == Default {
		return defaultNumber, nil
	}
	a, err := find(tx, name)
	return a.Number, err
}

// Lookup returns the named identity. Default has the tier that the policy gives it.
func Lookup(tx *op.Tx, name string) (Identity, error) {
	if name == Default {
		return anonymous(tx), nil
	}
	if isSpawned(name) {
		return lookUpSpawned(tx, name)
	}
	a, err := find(tx, name)
	return a.Identity, err
}

// matter is the identity as a steward judges a change to it.
func (a account) matter() op.Matter {
	return op.Matter{ID: a.Name, Seen: op.Seen{
		"tier": a.Tier, "roles": append([]string{}, a.Roles...), "access": []bool{a.Disabled, a.Runner}, "token": a.Generation,
		"sso": []string{a.SSO, a.SSOIssuer},
	}}
}

// Seen returns the version of an identity, for if_seen. It is empty unless the caller may list identities.
func Seen(tx *op.Tx, name string) string {
	if tx.Caller.Tier < tiers.Steward {
		return ""
	}
	if a, found := tableOf(name).Get(tx, name); found {
		return a.matter().Seen.Token()
	}
	return ""
}

func anonymous(tx *op.Tx) Identity {
	policy, _ := CurrentPolicy(tx)
	return Identity{Name: Default, Kind: agent, Tier: policy.Anonymous}
}

// IsHuman reports whether the identity is a person.
func (i Identity) IsHuman() bool { return i.Kind == human }

func (i Identity) governs() bool { return i.IsHuman() && i.Tier == tiers.Steward && !i.Disabled }

// checkNarrow refuses any other right to an identity that is kept to one thing.
func (i Identity) checkNarrow() error {
	if i.Only != "" && (i.Tier != tiers.None || len(i.Roles) > 0 || i.Runner) {
		return op.Invalid("with only: %s, %s can have no tier or roles, and be no runner; add another identity for those", i.Only, i.Name)
	}
	return nil
}

func find(tx *op.Tx, name string) (account, error) {
	a, ok := tableOf(name).Get(tx, name)
	if !ok {
		return a, noSuch(tx, name)
	}
	return a, nil
}

func noSuch(tx *op.Tx, name string) error {
	return op.NotFound("there is no identity %.200q; identity.list shows them%s", name, spelling.Hint(Meant(tx, name)))
}

var whoamiOp = op.Read(op.Spec{
	Name: "whoami",
	Help: "Show the identity that the server sees.",
	Tier: tiers.Observer, OpenTo: op.AnyIdentity,
}, whoami)

type self struct {
	Name  string     `json:"name"`
	Kind  string     `json:"kind"`
	Tier  tiers.Tier `json:"tier"`
	Roles []string   `json:"roles"`
	Only  op.Only    `json:"only,omitempty"`

	ExpiresAt time.Time `json:"expires_at,omitzero" help:"when your token ends"`
}

func whoami(tx *op.Tx, _ op.None) (self, error) {
	me := self{Name: tx.Caller.Name, Kind: agent, Tier: tx.Caller.Tier, Roles: append([]string{}, tx.Caller.Roles...)}
	if me.Only = tx.Caller.Only; tx.Caller.Human {
		me.Kind = human
	}
	if a, ok := current(tx, me.Name); ok {
		me.ExpiresAt = a.ExpiresAt
	}
	if s, ok := liveSignIn(tx, tx.Caller.Number, tx.Caller.SignIn); ok {
		me.ExpiresAt = tx.Wall(s.Ends)
	}
	return me, nil
}

var addOp = op.Write(op.Spec{
	Name: "identity.add",
	Help: "Add an agent or a person, and show their token once.",
	Tier: tiers.Steward, Human: true,
	Resource: "identity:name",
}, add)

type addInput struct {
	Name   op.Name    `json:"name" help:"the identity's name"`
	Tier   tiers.Tier `json:"tier,omitempty" choices:"observer,contributor,validator,steward" help:"what it may do (default observer)"`
	Kind   string     `json:"kind,omitempty" choices:"agent,human" help:"fixed for good (default agent)"`
	Roles  []op.Name  `json:"roles,omitempty" help:"the roles that it holds"`
	Runner bool       `json:"runner,omitempty" help:"let it run agents' turns, and so read their conversations and act as them"`
	Only   op.Only    `json:"only,omitempty" choices:"audit,metrics" help:"let it read that and nothing else, for good; it then has no tier"`
	TTL    op.TTL     `json:"ttl,omitempty" help:"how long its token lasts (default for good)"`
	SSO    string     `json:"sso,omitempty" help:"a person's sub at the issuer, to let them use single sign-on"`
}

type added struct {
	Identity
	Token  string `json:"token,omitempty" secret:"true"`
	Notice string `json:"notice,omitempty"`
}

func add(tx *op.Tx, in addInput) (added, error) {
	name := string(in.Name)
	if err := checkNewName(tx, name); err != nil {
		return added{}, err
	}
	i := Identity{
		Name: name, Kind: cmp.Or(in.Kind, agent), Tier: in.Tier, Roles: op.Strings(in.Roles),
		Runner: in.Runner, Only: in.Only, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time(),
	}
	if i.Only == "" {
		i.Tier = max(i.Tier, tiers.Observer)
	} else if i.Tier == tiers.Observer { // the default, which a client may spell out
		i.Tier = tiers.None
	}
	if err := cmp.Or(i.checkNarrow(), checkNewRoles(tx, nil, in.Roles), i.setSSO(tx, in.SSO, "")); err != nil {
		return added{}, err
	}
	out := added{Token: NewToken(), Notice: endOpenAccess(tx)}
	out.Identity = issueFor(tx, newAccount(tx, i), hash(out.Token), termOf(tx, time.Duration(in.TTL)))
	tx.Explain("", op.Changes(nil, out.Identity, "name", "created_by", "created_at")...)
	return out, nil
}

var updateOp = op.Write(op.Spec{
	Name: "identity.update",
	Help: "Change an identity's tier or roles, or disable it and stop its agents. It takes effect at once, on open connections too.",
	Tier: tiers.Steward, Human: true, WhenFull: true,
	Resource: "identity:name",
}, update)

type updateInput struct {
	Name     string     `json:"name" help:"the identity's name"`
	Tier     tiers.Tier `json:"tier,omitempty" choices:"observer,contributor,validator,steward" help:"its new tier"`
	Roles    []op.Name  `json:"roles,omitempty" help:"replaces its roles"`
	Disabled *bool      `json:"disabled,omitempty" help:"whether its token is refused"`
	Runner   *bool      `json:"runner,omitempty" help:"whether it may run agents' turns"`
	Reason   string     `json:"reason,omitempty" help:"why (default: the reason that it has stays)"`
	op.Guard

	SSO       *string `json:"sso,omitempty" help:"a person's sub at the issuer, or none; a change ends their single sign-ons"`
	SSOIssuer string  `json:"sso_issuer,omitempty" help:"the issuer at which they have it, once --oidc-issuer has changed"`
}

type updated struct {
	Identity
	Stopped int    `json:"stopped,omitempty" help:"how many turns of its agents ended because it is disabled"`
	Warning string `json:"warning,omitempty"`
}

var stopWork = func(*op.Tx, string) int { return 0 }

// OnDisable declares what stops the work that runs under an identity, once that is disabled. It returns how many turns it ended.
func OnDisable(stop func(tx *op.Tx, name string) int) { stopWork = stop }

func update(tx *op.Tx, in updateInput) (updated, error) {
	a, err := find(tx, in.Name)
	if err == nil {
		err = in.Admit(tx, a.matter())
	}
	if err != nil {
		return updated{}, err
	}
	if isSpawned(a.Name) && (in.Roles != nil || in.Runner != nil) {
		return updated{}, op.Invalid("%s was spawned, so it has the roles of %s and is no runner; only its tier, and whether it is disabled, can change", a.Name, op.Author(a.Name))
	}
	before := a.Identity
	a.Tier, a.Reason = cmp.Or(in.Tier, a.Tier), cmp.Or(strings.TrimSpace(in.Reason), a.Reason)
	if in.Roles != nil {
		a.Roles = op.Strings(in.Roles)
	}
	if in.Disabled != nil {
		a.Disabled = *in.Disabled
	}
	if in.Runner != nil {
		a.Runner = *in.Runner
	}
	sub := *cmp.Or(in.SSO, &before.SSO)
	if err := cmp.Or(a.checkNarrow(), checkNewRoles(tx, before.Roles, in.Roles), a.setSSO(tx, sub, in.SSOIssuer)); err != nil {
		return updated{}, err
	}
	if before.governs() && !a.governs() && !anotherGoverns(tx, a.Name) {
		return updated{}, op.Conflict("%s is the last human steward; add another with identity.add first", a.Name)
	}
	tableOf(a.Name).Put(tx, a.Name, a)
	tx.EmitToAll(RightsTopic(a.Name))
	if a.Disabled || a.SSO != before.SSO || a.SSOIssuer != before.SSOIssuer {
		a.endSignIns(tx)
	}
	if isSpawned(a.Name) {
		tx.Emit(revokedTopic, nil)
	}
	tx.Explain(in.Reason, op.Changes(before, a.Identity, "reason")...)
	out := updated{Identity: a.Identity}
	if a.Disabled {
		out.Stopped = stopWork(tx, a.Name)
	}
	if before.governs() {
		out.Warning = stewardWarning(GovernedUntil(tx))
	}
	return out, nil
}

// Governed reports whether any human steward has a token that works.
func Governed(tx *op.Tx) bool { return anotherGoverns(tx, "") }

// anotherGoverns does not count a steward who has no token, as after an import.
func anotherGoverns(tx *op.Tx, besides string) bool {
	for _, a := range accounts.Scan(tx, table.All) {
		if a.Name != besides && a.governs() && a.TokenHash != "" && !a.over(tx) {
			return true
		}
	}
	return false
}
