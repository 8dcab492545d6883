package node

import (
	"context"

	"folkmoot/node/internal/core/embedder"
)

func (n *Node) prepareEmbedder(context.Context) (err error) {
	n.embedder, err = embedder.NewClient(n.cfg.Embedder, n.cfg.EmbedderModel, n.cfg.EmbedderKeyFile)
	return err
}

// startEmbedder also runs on a member that has none, which may have had one before.
func (n *Node) startEmbedder(ctx context.Context) error {
	n.keepRunning(ctx, embedder.Attach(n.engine, n.embedder, n.lacks != nil, n.cfg.Logger))
	return nil
}
