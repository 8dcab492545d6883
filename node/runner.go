package node

import (
	"cmp"
	"context"
	"errors"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/runner"
	"folkmoot/node/internal/runner/backend"
	"folkmoot/node/internal/runner/workspace"
)

// prepareRunner checks the flags of the member's own runner, if it is to have one.
func (n *Node) prepareRunner(context.Context) (err error) {
	c := n.cfg
	if len(c.Backends)+len(c.BackendModels)+len(c.BackendKeyFiles)+len(c.Workspaces) == 0 && !c.UnconfinedShell {
		return nil
	}
	n.runner, err = runner.New(runner.Config{
		Name: c.Name, Concurrency: c.Concurrency, Catalog: catalog.New(), Logger: c.Logger,
		Backends: backend.Config{Targets: c.Backends, Models: c.BackendModels, KeyFiles: c.BackendKeyFiles, Stall: c.BackendTimeout},
		Workspace: workspace.Config{
			Dirs: c.Workspaces, UnconfinedShell: c.UnconfinedShell,
			Forbidden: []string{c.DataDir, c.KeyFile, c.TLSKey, c.EmbedderKeyFile, c.AuditForwardKey},
		},
	})
	if err == nil {
		n.onClose(n.runner.Close)
	}
	return err
}

// offerBackends comes before the doors open, so that a member that looks ready takes a prompt.
func (n *Node) offerBackends(ctx context.Context) error {
	if n.runner == nil {
		return nil
	}
	return n.until(ctx, func(ctx context.Context) error { return n.runner.Offer(ctx, runner.Within(n.engine)) })
}

// startRunner comes after them, so that it stops while its commands can still call.
func (n *Node) startRunner(ctx context.Context) error {
	if n.runner == nil {
		return nil
	}
	link := runner.Within(n.engine)
	if link.URL = n.URL(); n.doors.certificate != nil {
		link.CAFile = cmp.Or(n.cfg.TLSCert, n.dir.Path(datadir.AuthorityFile))
	}
	n.keepRunning(ctx, func(ctx context.Context) {
		if err := n.runner.Run(ctx, link); err != nil {
			n.cfg.Logger.Error("the runner has stopped", "error", err)
		}
	})
	return nil
}

// ready is the engine's readiness, and the runner's.
func (n *Node) ready(ctx context.Context) error {
	err := n.engine.Ready(ctx)
	if err == nil && n.runner != nil && !n.runner.Offered() {
		return errors.New("the backends are not offered yet")
	}
	return err
}
