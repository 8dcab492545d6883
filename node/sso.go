package node

import (
	"context"

	"folkmoot/node/internal/core/sso"
)

func (n *Node) prepareSSO(context.Context) (err error) {
	c := n.cfg
	n.sso, err = sso.New(sso.Config{
		Issuer: c.OIDCIssuer, ClientID: c.OIDCClientID, SecretFile: c.OIDCSecretFile, CAFile: c.OIDCCAFile, Now: c.Clock.Now, Log: c.Logger,
	})
	return err
}
