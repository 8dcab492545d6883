package node

import (
	"context"
	"os"
	"strings"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
)

// dismissed is for replicate.Config. A member that cannot tell says no.
func (n *Node) dismissed(id string) (yes bool) {
	return n.engine.Look(func(tx *op.Tx) { yes = cluster.Dismissed(tx, id) }) == nil && yes
}

// adminToken lets the cluster know which token leaves with this member's directory.
func (n *Node) adminToken() identity.TokenHash {
	text, err := os.ReadFile(n.dir.Path(datadir.AdminTokenFile))
	if err != nil {
		return ""
	}
	return identity.HashOf(strings.TrimSpace(string(text)))
}

func (n *Node) publishAuthority() error {
	return n.dir.Write(datadir.AuthorityFile, n.engine.Raft().AuthorityPEM())
}

// followReissues comes after openDoors, so that the two never write ca.pem at once.
func (n *Node) followReissues(ctx context.Context) error {
	n.keepRunning(ctx, func(ctx context.Context) {
		cluster.FollowReissues(ctx, n.engine.Member(), n.publishAuthority, n.cfg.Logger)
	})
	return nil
}
