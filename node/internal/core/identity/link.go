package identity

import (
	"crypto/rand"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const linkTTL = 2 * time.Minute

// link stands for a token at the console's door alone, until it is redeemed.
type link struct {
	Name       string `json:"name"`
	Generation uint64 `json:"generation"`
	SignIn     uint64 `json:"sign_in,omitempty"` // the single sign-on that it was made with, and ends with
}

var links = table.New[link]("identity.link") // by the hash of its code

var linkOp = op.Write(op.Spec{
	Name: "console.link",
	Help: "Make a link that signs you in to the console once, within two minutes.",
	Tier: tiers.Observer, OpenTo: op.Auditors, WhenFull: true, Resource: "identity", Adds: true,
}, makeLink)

type madeLink struct {
	Path      string    `json:"path,omitempty" secret:"true" help:"to go after any member's URL"`
	ExpiresAt time.Time `json:"expires_at"`
}

func makeLink(tx *op.Tx, _ op.None) (madeLink, error) {
	if tx.Caller.Anonymous {
		return madeLink{}, op.Unauthenticated("the console needs an identity; a new node's first token is admin.token, in its data directory")
	}
	tx.About("identity", tx.Caller.Name)
	a, err := find(tx, tx.Caller.Name)
	code, expires := rand.Text(), tx.Now().Add(linkTTL)
	links.PutUntil(tx, hash(code), link{a.Name, a.Generation, tx.Caller.SignIn}, expires)
	return madeLink{"/sign-in?code=" + code, tx.Wall(expires)}, err
}

type redeemInput struct {
	Code string `json:"code"`
}

// redeemOp makes a link good for one use, on whichever members it is tried at once.
var redeemOp = op.Write(op.Spec{
	Name: "console.redeem",
	Tier: tiers.Observer, OpenTo: op.Auditors, WhenFull: true, Unlisted: true,
}, func(tx *op.Tx, in redeemInput) (op.None, error) {
	tx.About("identity", tx.Caller.Name)
	if !links.Has(tx, hash(in.Code)) {
		return op.None{}, op.Unauthenticated("the link has been used, or has expired")
	}
	links.Delete(tx, hash(in.Code))
	return op.None{}, nil
})
