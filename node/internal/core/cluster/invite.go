package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/tiers"
)

const (
	defaultInviteTTL = 15 * time.Minute
	maxInviteTTL     = 24 * time.Hour
)

// invitation is kept, under the hash of its secret, until it expires.
type invitation struct {
	SpentBy string `json:"spent_by"` // a member's id
}

var invitations = table.New[invitation]("cluster.invite")

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

var inviteOp = op.Write(op.Spec{
	Name: "cluster.invite",
	Help: "Make an invite that lets one new member join, with serve --join.",
	Tier: tiers.Steward, Human: true, Resource: "cluster",
}, invite)

type inviteInput struct {
	TTL op.TTL `json:"ttl,omitempty" help:"how long it is good for (default 15m, at most 24h)"`
}

type invited struct {
	Invite  string `json:"invite,omitempty" secret:"true"`
	Warning string `json:"warning,omitempty"`
}

func invite(tx *op.Tx, in inviteInput) (invited, error) {
	ttl := in.TTL.Or(defaultInviteTTL)
	if ttl > maxInviteTTL {
		return invited{}, op.Invalid("an invite is good for at most 24h; make another when you need it")
	}
	secret := rand.Text()
	invitations.PutUntil(tx, hash(secret), invitation{}, tx.Now().Add(ttl))
	out := invited{Invite: Raft(tx.Member()).Invitation(secret)}
	if policy, _ := identity.CurrentPolicy(tx); policy.Hipaa() {
		out.Invite += HipaaMark
	}
	for _, m := range Raft(tx.Member()).Members() {
		if address, _ := netip.ParseAddrPort(m.Address); address.Addr().IsLoopback() || strings.HasPrefix(m.Address, "localhost:") {
			out.Warning = fmt.Sprintf("%s is at %s, which only this machine can reach; to join from another, restart it with --raft-addr", m.Name, m.Address)
		}
	}
	return out, nil
}

type joining struct {
	Hash string `json:"hash"`
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Admit spends an invite's secret for a member that is joining.
func Admit(ctx context.Context, path op.Path, secret, id, name string) error {
	_, err := op.DoOne(ctx, path, op.Server, op.NewCall(joinOp, joining{hash(secret), id, name}))
	if failure := op.AsError(err); failure != nil && failure.Kind != op.KindDenied {
		return fmt.Errorf("%w: %w", replicate.ErrNotApplied, err) // the joiner may try again
	}
	return err
}

// forgetInvite stops a removed member from joining again with the invite that it spent.
func forgetInvite(tx *op.Tx, memberID string) {
	for key, inv := range invitations.Scan(tx, table.All) {
		if inv.SpentBy == memberID {
			invitations.Delete(tx, key)
		}
	}
}

var joinOp = op.Write(op.Spec{Name: "cluster.join", Resource: "member:name", Internal: true}, func(tx *op.Tx, in joining) (op.None, error) {
	tx.Caller.Anonymous = true // a joiner has no token, so its failures have an allowance in the trail
	if inv, ok := invitations.Get(tx, in.Hash); !ok || inv.SpentBy != "" && inv.SpentBy != in.ID {
		return op.None{}, op.Denied("the invite has been used or has expired")
	}
	invitations.Update(tx, in.Hash, invitation{SpentBy: in.ID})
	return op.None{}, nil
})

func forgetInvites(tx *op.Tx) {
	for key := range invitations.Keys(tx, table.All) {
		invitations.Delete(tx, key)
	}
}

// ForgetMembers removes every invite and address, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	forgetInvites(tx)
	for id := range redisAddresses.Keys(tx, table.All) {
		redisAddresses.Delete(tx, id)
	}
}
