package node

import (
	"context"
	"fmt"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
)

// settle founds a new cluster, and waits for readiness where that depends on no stopped member.
func (n *Node) settle(ctx context.Context) error {
	raft := n.engine.Raft()
	alone := len(raft.Members()) <= 1
	if alone && raft.Founder() {
		if err := n.found(ctx); err != nil {
			return err
		}
	}
	if alone || n.fresh {
		if err := n.until(ctx, n.engine.Ready); err != nil {
			return err
		}
		if err := n.offerBackends(ctx); err != nil {
			return err
		}
	}

	if err := n.checkSafeguards(); err != nil {
		return err
	}

	n.advertise = cluster.Advertise(n.engine, n.advertisedRedisAddr(), n.lacks, n.adminToken)
	for _, chore := range []func(context.Context) error{n.checkPolicy, n.stopIfUnguarded, n.warnInTime, n.advertise} {
		n.keepRunning(ctx, func(ctx context.Context) { _ = n.until(ctx, chore) }) // it fails only if the member stops
	}
	return nil
}

// found writes the token before it commits its hash, so that a crash in between cannot lock everyone out.
func (n *Node) found(ctx context.Context) error {
	var founded bool
	err := n.until(ctx, func(ctx context.Context) (err error) {
		_, founded, err = n.engine.Policy(ctx)
		return err
	})
	if err != nil || founded {
		return err
	}
	policy, err := n.cfg.applyPolicy(identity.NewPolicy)
	if err != nil {
		return err
	}
	token := identity.NewToken()
	if err := n.dir.Write(datadir.AdminTokenFile, fmt.Appendln(nil, token)); err != nil {
		return err
	}
	_, err = op.DoOne(ctx, n.engine, op.Server, identity.Founding(policy, token))
	return err
}

func (n *Node) checkPolicy(ctx context.Context) error {
	policy, _, err := n.engine.Policy(ctx)
	if err != nil {
		return err
	}
	if asked, _ := n.cfg.applyPolicy(policy); asked.Anonymous != policy.Anonymous || asked.Audit != policy.Audit || asked.Profile != policy.Profile || asked.Quota != policy.Quota {
		n.cfg.Logger.Warn("--anonymous, --audit, --profile or --quota disagrees with the cluster's policy, which stands; change it with `folkmoot policy set`",
			"anonymous", policy.Anonymous, "audit", policy.Audit, "profile", policy.Profile, "quota_bytes", policy.Quota)
	}
	return nil
}
