package nodetest

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"folkmoot/node/client"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
)

// Post sends input, as it is, through the HTTP door. A refusal is an *op.Error.
func (m *Member) Post(token, operation, input string) (result json.RawMessage, _ error) {
	authority, _ := os.ReadFile(filepath.Join(m.Config.DataDir, datadir.AuthorityFile)) // a call that needs it fails without
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	c, err := client.New(client.Config{URLs: []string{m.URL()}, Token: token, RootCAs: roots, NoRequestIDs: true})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = c.Call(m.t.Context(), operation, json.RawMessage(input), &result)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		err = &op.Error{Kind: op.Kind(refusal.Kind), Message: refusal.Message}
	}
	return result, err
}
