package node

import (
	"context"
	"fmt"
	"strings"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/modelapi"
)

// lacks names each safeguard of the hipaa profile that is the member's own to give, and is off.
func (c Config) lacks() (missing []string) {
	if c.RedisAddr+c.HTTPAddr+c.NinePAddr != "" && c.TLSCert == "" && len(c.TLSNames) == 0 {
		missing = append(missing, "clients connect without TLS (give --tls-name HOST, or --tls-cert and --tls-key)")
	}
	if datadir.HoldsKey(c.DataDir, c.KeyFile) {
		missing = append(missing, "a key file is in the data directory (keep it only elsewhere, and name it with --key-file)")
	}
	if modelapi.Exposed(c.Embedder) {
		missing = append(missing, "records go to the embedder without TLS (give --embedder an https URL, or one on loopback)")
	}
	return missing
}

func (c Config) invite() string {
	return strings.TrimSuffix(strings.TrimSpace(c.Join), cluster.HipaaMark)
}

func errLacking(why string, missing []string) error {
	return fmt.Errorf("%s, so every safeguard must be on, but %s", why, strings.Join(missing, "; "))
}

const clusterIsHipaa = "the cluster's profile is hipaa"

// checkProfile refuses before anything is written, or an invite spent.
func (c Config) checkProfile() error {
	change, err := c.policyChange()
	switch {
	case err != nil:
		return err
	case change.Profile == identity.ProfileHipaa:
		if missing := append(c.lacks(), change.Weakenings()...); missing != nil {
			return errLacking("--profile is hipaa", missing)
		}
	case c.invite() != strings.TrimSpace(c.Join) && c.lacks() != nil:
		return errLacking(clusterIsHipaa, c.lacks())
	}
	return nil
}

// checkSafeguards keeps the doors shut on a member that knows of the hipaa profile and does not meet it.
func (n *Node) checkSafeguards() error {
	policy, err := n.engine.AppliedPolicy()
	if err == nil && policy.Hipaa() && n.lacks != nil {
		return errLacking(clusterIsHipaa, n.lacks)
	}
	return err
}

// stopIfUnguarded is for a member that learns of the profile later. The path refuses its callers meanwhile.
func (n *Node) stopIfUnguarded(ctx context.Context) error {
	if n.lacks == nil {
		return nil
	}
	err := n.engine.AwaitHipaa(ctx)
	if err == nil {
		n.fail(errLacking(clusterIsHipaa, n.lacks))
	}
	return err
}
