package node

import (
	"bytes"
	"context"
	"encoding/json"
	"net/netip"

	"folkmoot/node/internal/op"
)

// Error is why an operation was refused or failed.
type Error struct {
	// Kind is one of invalid, unauthenticated, denied, not_found, conflict,
	// precondition, too_large, full, unavailable and unknown.
	Kind    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Call runs a native operation as the holder of token, under the same rules as
// through any other door. With no token it is a loopback caller that has none.
// Input and output go through encoding/json, and either may be nil. An error
// from the operation is an [*Error].
func (n *Node) Call(ctx context.Context, token, operation string, input, output any) error {
	var encoded bytes.Buffer
	if input != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(input); err != nil {
			return err
		}
	}
	result, err := op.Invoke(ctx, n.engine, token, op.Origin{Door: op.DoorGo, Addr: netip.IPv6Loopback()}, operation, encoded.Bytes())
	if failure := op.AsError(err); failure != nil {
		return &Error{Kind: string(failure.Kind), Message: failure.Message}
	}
	if output == nil {
		return nil
	}
	return json.Unmarshal(result, output)
}
