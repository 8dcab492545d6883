// Package cluster has the operations that show and change who the members are.
package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
	"folkmoot/tiers"
)

// Feature is the cluster operations.
var Feature = op.Feature{
	Rows:      []*op.Row{statusOp, authorityOp, inviteOp, joinOp, removeOp, retiredOp, reissueOp, transferOp, advertiseOp, repairOp, setPolicyOp},
	Observers: []func(*op.Member) op.Observer{watchers.Observer},
}

var rafts op.PerMember[*replicate.Node]

// SetRaft gives a member its Raft node. The engine calls it before the node starts.
func SetRaft(m *op.Member, node *replicate.Node) { *rafts.Of(m) = node }

// Raft returns the member's place in its cluster.
func Raft(m *op.Member) *replicate.Node { return *rafts.Of(m) }

// ID tells this cluster from any other, a restored copy included. A reissue does not change it.
func ID(m *op.Member) string { return signing.Fingerprint(Raft(m).FirstAuthorityPEM()) }

type status struct {
	Leader  string    `json:"leader"` // empty if this member knows of none
	Self    string    `json:"self"`   // the member that answered
	Members []member  `json:"members"`
	Time    time.Time `json:"time" help:"as the cluster agrees it"`
	Alarms  []string  `json:"alarms,omitempty" help:"a member that is cut off, is damaged, has a stalled disk, or holds other data"`

	Owed        []string  `json:"owed,omitempty" help:"a reissue, for each removed member that has not confirmed that it destroyed its keys"`
	OverlapEnds time.Time `json:"overlap_ends_at,omitzero" help:"until when clients that trust the authority before the last reissue can connect"`
	quota.Usage
}

type member struct {
	Name       string `json:"name"`
	Address    string `json:"address"`
	Voter      bool   `json:"voter"`
	Reachable  bool   `json:"reachable"`
	Applied    uint64 `json:"applied"`
	SkewMillis int64  `json:"skew_ms"`
	Redis      string `json:"redis"`
}

var statusOp = op.Then(op.Read(op.Spec{
	Name: "cluster.status",
	Help: "Show the members as this one sees them, and the space that is left. It works without a majority.",
	Tier: tiers.Observer, Resource: "cluster", Unconfirmed: true,
}, func(tx *op.Tx, _ op.None) (status, error) {
	policy, _ := identity.CurrentPolicy(tx)
	out := status{Self: tx.Member().Name, Time: tx.Time(), Usage: quota.Measure(tx, policy.Quota)}
	out.Owed, out.OverlapEnds = Owed(tx), OverlapEnds(tx)
	for _, m := range Members(tx) {
		out.Members = append(out.Members, member{Name: m.Name, Redis: m.Redis})
	}
	return out, nil
}), func(ctx context.Context, m *op.Member, out *status) error {
	redis := map[string]string{}
	for _, known := range out.Members {
		redis[known.Name] = known.Redis
	}
	out.Members = nil
	Raft(m).Probe(ctx)
	out.Alarms = Raised(m)
	for _, peer := range Raft(m).Members() {
		out.Members = append(out.Members, member{peer.Name, peer.Address, peer.Voter, peer.Reachable, peer.Applied, peer.Skew.Milliseconds(), redis[peer.Name]})
		if peer.Leader {
			out.Leader = peer.Name
		}
	}
	return nil
})

type authority struct {
	Certificate string `json:"certificate"`
}

var authorityOp = op.Read(op.Spec{
	Name: "cluster.ca",
	Help: "Show the certificate of the cluster's authority, for clients to trust.",
	Tier: tiers.Observer, Resource: "cluster", Unconfirmed: true,
}, func(tx *op.Tx, _ op.None) (authority, error) {
	return authority{string(Raft(tx.Member()).AuthorityPEM())}, nil
})

type named struct {
	Name string `json:"name" help:"the member's name"`
}

// chosen carries the id, so that a replayed request cannot reach a newer member of that name.
type chosen struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Term uint64 `json:"term"` // of the leader that accepted the request
}

func choose(tx *op.Tx, in named, check func(them replicate.Member, all []replicate.Member) error) (chosen, error) {
	all := Raft(tx.Member()).Members()
	i := slices.IndexFunc(all, func(m replicate.Member) bool { return m.Name == in.Name })
	if i < 0 {
		return chosen{}, op.NotFound("there is no member %.200q; cluster.status shows them", in.Name)
	}
	leader, _ := Raft(tx.Member()).Leader()
	return chosen{all[i].Name, all[i].ID, leader.Term}, check(all[i], all)
}

type removed struct {
	chosen
	KeysDestroyed bool   `json:"keys_destroyed" help:"the member has confirmed that; otherwise a reissue is owed"`
	Warning       string `json:"warning,omitempty"`
}

var removeOp = op.Then(op.Write(op.Spec{
	Name: "cluster.remove",
	Help: "Remove a member for good, and shut it out. It destroys its keys and data when it learns of that.",
	Tier: tiers.Steward, Human: true, Resource: "member:name",
}, func(tx *op.Tx, in named) (removed, error) {
	them, err := choose(tx, in, func(them replicate.Member, all []replicate.Member) error {
		if !slices.ContainsFunc(all, func(m replicate.Member) bool { return m.Voter && m.ID != them.ID }) {
			return op.Conflict("%s is the last voter; add another member first", them.Name)
		}
		forgetInvite(tx, them.ID)
		noteRemoval(tx, them.ID, them.Name, false)
		return nil
	})
	return removed{chosen: them}, err
}), func(ctx context.Context, m *op.Member, them *removed) error {
	Raft(m).Probe(ctx)
	before := Raft(m).Members()
	seated := hasSeat(before, them.ID)
	if err := Raft(m).Remove(ctx, them.ID); err != nil {
		return explain(err)
	}
	isReplacement := func(m replicate.Member) bool {
		return m.ID != them.ID && strings.TrimSuffix(m.Name, replicate.Repairing) == them.Name
	}
	if seated && slices.ContainsFunc(Raft(m).Members(), isReplacement) {
		return op.Conflict("%s has just repaired itself under a new id; see cluster.status, and remove it again", them.Name)
	}
	if them.KeysDestroyed = awaitRetirement(ctx, m, them.ID, before); !them.KeysDestroyed {
		them.Warning = reissueOwed(them.Name)
	}
	return nil
})

// awaitRetirement reports whether a removed member has destroyed its keys. It waits only for one that was within reach.
func awaitRetirement(ctx context.Context, m *op.Member, id string, before []replicate.Member) bool {
	if id == Raft(m).ID() {
		return Raft(m).Retired()
	}
	running := slices.ContainsFunc(before, func(peer replicate.Member) bool { return peer.ID == id && peer.Reachable })
	ctx, cancel := context.WithTimeout(ctx, followWithin)
	defer cancel()
	state, _ := watchers.Of(m).await(ctx, func(a applied) bool { return a.destroyed[id] || !running })
	return state.destroyed[id]
}

var transferOp = op.Then(op.Write(op.Spec{
	Name: "cluster.transfer",
	Help: "Make a member the leader.",
	Tier: tiers.Steward, Human: true, Resource: "member:name",
}, func(tx *op.Tx, in named) (chosen, error) {
	return choose(tx, in, func(them replicate.Member, _ []replicate.Member) error {
		if !them.Voter || !them.Reachable {
			return op.Precondition("%s cannot lead, since it is unreachable or still catching up; see cluster.status", them.Name)
		}
		return nil
	})
}), func(ctx context.Context, m *op.Member, them *chosen) error {
	// A request that is replayed must not move the lead a second time.
	if leader, _ := Raft(m).Leader(); leader.Term > them.Term && leader.ID != them.ID {
		return op.Conflict("the lead has moved since this request was accepted; see cluster.status, and send a new one")
	}
	return explain(Raft(m).Transfer(ctx, them.ID))
})

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, replicate.ErrUnknown):
		return op.Unknown("%v; see cluster.status", err)
	case errors.Is(err, replicate.ErrNotApplied):
		return op.Unavailable("%v", err)
	}
	return op.Precondition("%v", err)
}
