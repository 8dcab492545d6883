package identity

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

func (a account) tokenKeys() []string {
	if a.TokenHash == "" {
		return nil
	}
	return []string{a.TokenHash}
}

// NewToken returns 130 random bits in letters and digits, safe in a URL.
func NewToken() string { return "fm_" + rand.Text() }

// hash needs no salt or stretching, since a token cannot be guessed.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// issue stores the account with a new token that never expires, which ends the old one.
func issue(tx *op.Tx, a account, tokenHash string) { issueFor(tx, a, tokenHash, term{}) }

func issueFor(tx *op.Tx, a account, tokenHash string, t term) Identity {
	a.TokenHash, a.term, a.ExpiresAt = tokenHash, t, tx.WallOrZero(t.Ends)
	a.Generation++
	tableOf(a.Name).Put(tx, a.Name, a)
	return a.Identity
}

var rotateOp = op.Write(op.Spec{
	Name: "identity.rotate",
	Help: "Replace a token, and show the new one once. Anyone may rotate their own; another's needs a human steward.",
	Tier: tiers.Observer, OpenTo: op.AnyIdentity, WhenFull: true,
	Resource: "identity:name",
}, rotate)

type rotateInput struct {
	Name     string `json:"name,omitempty" help:"whose token (default your own)"`
	TTL      op.TTL `json:"ttl,omitempty" help:"how long the new one lasts (default: your own ends when the old would have, and another's lasts as long as the old was given)"`
	NoExpiry bool   `json:"no_expiry,omitempty" help:"make it last for good"`

	TokenHash string `json:"token_hash,omitempty" max:"64" help:"the SHA-256, in hex, of a random token that you have made and saved, so that no lost reply can lose it; the command line does this itself"`
	DryRun    bool   `json:"dry_run,omitempty" help:"change nothing, and show when the new token would end"`
	op.Guard
}

// Rotated is the result of identity.rotate.
type Rotated struct {
	Name  string `json:"name"`
	Token string `json:"token,omitempty" secret:"true"`

	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Warning   string    `json:"warning,omitempty"`
	DryRun    bool      `json:"dry_run,omitempty"`
}

func rotate(tx *op.Tx, in rotateInput) (Rotated, error) {
	name := cmp.Or(in.Name, tx.Caller.Name)
	tx.About("identity", name)
	if name == tx.Caller.Name && tx.Caller.SignIn != 0 && tx.Caller.Tier < tiers.Steward {
		return Rotated{}, op.Denied("a single sign-on expires, so it cannot make a lasting token; use your own token, or ask a human steward")
	}
	if name != tx.Caller.Name {
		if err := (tiers.Need{Tier: tiers.Steward, Human: true}).Check(tx.Caller.Subject, "rotating another's token"); err != nil {
			return Rotated{}, op.Denied("%v", err)
		}
	}
	if name == Default {
		return Rotated{}, op.Invalid("%s has no token; a human steward can make you one with identity.add", Default)
	}
	if isSpawned(name) {
		return Rotated{}, op.Denied("%s was spawned, and has a token only during a turn; a human steward can make a lasting identity with identity.add", name)
	}
	a, err := find(tx, name)
	if err == nil {
		err = in.Admit(tx, a.matter())
	}
	if err != nil {
		return Rotated{}, err
	}
	next, err := a.nextTerm(tx, in)
	if err != nil {
		return Rotated{}, err
	}
	out, tokenHash := Rotated{Name: name, ExpiresAt: tx.WallOrZero(next.Ends), DryRun: in.DryRun}, strings.ToLower(in.TokenHash)
	if err := checkGivenHash(tx, tokenHash); err != nil {
		return Rotated{}, err
	}
	if a.governs() && !out.ExpiresAt.IsZero() {
		out.Warning = stewardWarning(governedUntil(tx, name, out.ExpiresAt))
	}
	if in.DryRun {
		tx.Explain("", "dry run")
		return out, nil
	}
	if tokenHash == "" {
		out.Token = NewToken()
		tokenHash = hash(out.Token)
	}
	issueFor(tx, a, tokenHash, next)
	tx.EmitToAll(RightsTopic(name))
	return out, nil
}

// checkGivenHash passes an empty one. It cannot tell how well the token was made.
func checkGivenHash(tx *op.Tx, tokenHash string) error {
	if tokenHash == "" {
		return nil
	}
	if sum, err := hex.DecodeString(tokenHash); err != nil || len(sum) != sha256.Size {
		return op.Invalid("token_hash must be the SHA-256 of the new token, as 64 hex digits")
	}
	if tokenHash == hash("") || tokenHash == hash("\n") {
		return op.Invalid("token_hash is that of an empty token; check how the token was made")
	}
	_, lasting := byToken.Lookup(tx, tokenHash)
	if _, lent := spawnedByToken.Lookup(tx, tokenHash); lasting || lent {
		return op.Conflict("token_hash is that of a token in use; make a new one")
	}
	return nil
}

// Holder returns the principal whose token this is, and whether it may sign in.
func Holder(tx *op.Tx, token string, from op.Origin) (who op.Principal, ok bool) {
	if strings.HasPrefix(token, op.SSOTokenPrefix) {
		return signInHolder(tx, token, from)
	}
	who = from.Anonymous()
	name, found := byToken.Lookup(tx, hash(token))
	if !found {
		name, _ = spawnedByToken.Lookup(tx, hash(token))
	}
	l, isLink := link{}, false
	if name == "" && from.Door == op.DoorConsole {
		l, isLink = links.Get(tx, hash(token))
		name = l.Name
	}
	a, ok := current(tx, name)
	who.Name, who.Generation, who.SignIn = a.Name, a.Generation, l.SignIn
	return who, ok && !a.Disabled && !a.over(tx) && (!isLink || l.Generation == a.Generation)
}

// RightsTopic has an event each time that Resolve may answer differently for the named identity.
func RightsTopic(name string) string { return "rights/" + name }

// Everyone stands for every identity, in a grant and in a RightsTopic.
const Everyone = "*"

// RightsTopics are the topics on which a change to the named identity's rights is announced.
func RightsTopics(name string) []string {
	return slices.Compact([]string{RightsTopic(name), RightsTopic(op.Author(name)), RightsTopic(Everyone)})
}

// Resolve looks up the rights that a principal has now. With an error, the
// caller has its name and no rights.
func Resolve(tx *op.Tx, who op.Principal, policy Policy) (op.Caller, error) {
	caller := op.Caller{Subject: tiers.Subject{Name: who.Name}, Door: who.Door, Anonymous: who.Name == ""}
	switch {
	case who == op.Server:
		return op.ServerCaller, nil
	case caller.Anonymous && (!who.Loopback || policy.Anonymous == tiers.None):
		return caller, op.Unauthenticated("Authentication required. Send a token; a human steward makes one with identity.add")
	case caller.Anonymous:
		caller.Name, caller.Tier, caller.Number = Default, policy.Anonymous, defaultNumber
		return caller, nil
	}
	a, ok := current(tx, who.Name)
	if !ok || a.Disabled || a.Generation != who.Generation {
		return caller, op.Unauthenticated("the token of %s has been replaced or disabled; sign in with a current one", who.Name)
	}
	if a.over(tx) {
		return caller, op.Unauthenticated("the token of %s has expired; a human steward makes a new one with identity.rotate", who.Name)
	}
	if who.SignIn != 0 {
		if _, ok := liveSignIn(tx, a.Number, who.SignIn); !ok {
			return caller, op.Unauthenticated("the single sign-on of %s has ended; sign in again", who.Name)
		}
	}
	caller.Tier, caller.Human, caller.Roles, caller.Number = a.Tier, a.Kind == human, a.Roles, a.Number
	caller.Runner, caller.Only, caller.SignIn = a.Runner, a.Only, who.SignIn
	return caller, nil
}

// Resetting is the call, from a member's own machine, that makes admin a human steward with this token again.
func Resetting(member, token string) op.Call {
	return op.NewCall(resetOp, resetting{member, hash(token)})
}

type resetting struct {
	Member    string `json:"member"`
	TokenHash string `json:"token_hash"`
}

var resetOp = op.Write(op.Spec{Name: "admin.reset", Internal: true}, func(tx *op.Tx, in resetting) (op.None, error) {
	const name = "admin"
	tx.About("identity", name)
	tx.Touch("member", in.Member)
	a, exists := accounts.Get(tx, name)
	if !exists {
		a = newAccount(tx, Identity{Name: name, Kind: human, Roles: []string{}, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time()})
	}
	if !a.IsHuman() {
		return op.None{}, op.Conflict("%s is an agent in this cluster, and no agent becomes a person", name)
	}
	a.Tier, a.Only, a.Disabled, a.Reason = tiers.Steward, "", false, "reset on the machine of "+in.Member
	a.SSO, a.SSOIssuer = "", "" // whoever took the old token may have linked themselves
	issue(tx, a, in.TokenHash)
	tx.EmitToAll(RightsTopic(name))
	return op.None{}, nil
})
