package node

import (
	"context"

	"folkmoot/node/internal/core/audit/forward"
)

func (n *Node) prepareForwarding(context.Context) (err error) {
	c := n.cfg
	n.receiver, err = forward.NewReceiver(forward.Config{
		URL: c.AuditForward, CAFile: c.AuditForwardCAFile, CertFile: c.AuditForwardCert, KeyFile: c.AuditForwardKey,
	})
	return err
}

// startForwarding also runs on a member that has no receiver, which may have had one before.
func (n *Node) startForwarding(ctx context.Context) error {
	n.keepRunning(ctx, forward.Worker{Engine: n.engine, Receiver: n.receiver, Elapsed: n.cfg.Clock.Elapsed, Log: n.cfg.Logger}.Run)
	return nil
}
