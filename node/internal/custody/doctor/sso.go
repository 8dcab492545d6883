package doctor

import (
	"context"

	"folkmoot/node/internal/op"
)

// singleSignOn asks the issuer now. It has no finding on a member that has none.
func singleSignOn(ctx context.Context, m *op.Member) []Finding {
	if m.SSO == nil {
		return nil
	}
	if err := m.SSO.Probe(ctx); err != nil {
		finding := Explained(checkSSO, Warn, err.Error(), "mend that")
		finding.Advice += "; until then nobody signs in by single sign-on, while tokens and earlier sign-ins go on working"
		return []Finding{finding}
	}
	return []Finding{fine(checkSSO, "the issuer %s answers", m.SSO.Issuer())}
}
