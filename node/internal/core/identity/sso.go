package identity

import (
	"cmp"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	maxSubBytes    = 255 // OpenID Connect's own limit
	maxIssuerBytes = 2048
	// noSub unlinks a person, where an empty value cannot be sent.
	noSub = "none"
)

var bySub = table.NewIndex(accounts, "sso", func(a account) []string {
	if a.SSO == "" {
		return nil
	}
	return []string{a.SSO}
})

// IsSub reports whether text can be the identifier of a person at an issuer.
func IsSub(text string) bool {
	return text != "" && len(text) <= maxSubBytes && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// setSSO links a person to a sub, or unlinks them. A new sub is at this member's issuer unless another is given.
// A sub that stays keeps its issuer, so that saving a form again never links someone else's account at a new one.
func (i *Identity) setSSO(tx *op.Tx, sub, issuer string) error {
	switch sub = strings.TrimSpace(sub); sub {
	case "", noSub:
		i.SSO, i.SSOIssuer = "", ""
	case i.SSO:
	default:
		i.SSO, i.SSOIssuer = sub, ""
		if sso := tx.Member().SSO; sso != nil {
			i.SSOIssuer = sso.Issuer()
		}
	}
	i.SSOIssuer = cmp.Or(strings.TrimSpace(issuer), i.SSOIssuer)
	return i.checkSSO(tx)
}

func (i Identity) checkSSO(tx *op.Tx) error {
	switch {
	case i.SSO == "" && i.SSOIssuer == "":
		return nil
	case !i.IsHuman():
		return op.Invalid("only a person signs in by sso, and %s is an agent; add a person with kind: human", i.Name)
	case !IsSub(i.SSO):
		return op.Invalid("sso must be the person's sub at the issuer: 1 to %d ASCII characters, which they are shown when they try to sign in", maxSubBytes)
	case len(i.SSOIssuer) > maxIssuerBytes || i.SSOIssuer != "" && !strings.Contains(i.SSOIssuer, "://"):
		return op.Invalid("sso_issuer must be the URL in --oidc-issuer, of at most %d bytes", maxIssuerBytes)
	}
	if other, taken := bySub.Lookup(tx, i.SSO); taken && other != i.Name {
		return op.Conflict("%s already has that sso; to move it, first run `folkmoot identity update %[1]s --sso %s`", other, noSub)
	}
	return nil
}

// Vouched is a person whom an issuer has signed in.
type Vouched struct {
	Issuer string `json:"issuer"`
	Sub    string `json:"sub"`
	// Console asks for a token that opens only the console.
	Console bool `json:"console"`
}

// Admission is the answer to Admitting: a token, or else a refusal. Name is the identity, if there is one.
type Admission struct {
	Name    string `json:"name"`
	Token   string `json:"token"`
	Refusal string `json:"refusal"`
	Unknown bool   `json:"unknown"` // no identity has that sub at that issuer
}

// Admitting is the server's call that signs a person in.
func Admitting(person Vouched) op.Call { return op.NewCall(admitOp, person) }

var admitOp = func() *op.Row {
	row := op.ServerWrite("sso.admit", admit)
	row.WhenFull = true
	return row
}()

func admit(tx *op.Tx, person Vouched) (Admission, error) {
	name, _ := bySub.Lookup(tx, person.Sub)
	a, known := accounts.Get(tx, name)
	switch {
	case !known || a.SSOIssuer != "" && a.SSOIssuer != person.Issuer:
		return Admission{Unknown: true, Refusal: "no identity has this sub at this issuer"}, nil
	case a.Disabled:
		return Admission{Name: name, Refusal: "the identity " + name + " is disabled; ask a human steward"}, nil
	case a.over(tx) || a.TokenHash == "":
		// A steward who has limited how long someone may call is not overruled by the issuer.
		return Admission{Name: name, Refusal: "the identity " + name + " has no current token; a human steward renews it with identity.rotate"}, nil
	}
	if a.SSOIssuer == "" { // it was linked before the cluster had an issuer
		a.SSOIssuer = person.Issuer
		accounts.Put(tx, name, a)
	}
	tx.About("identity", name)
	tx.Explain("", "issuer: "+person.Issuer, "sub: "+person.Sub)
	return Admission{Name: name, Token: beginSignIn(tx, a, person.Console)}, nil
}
