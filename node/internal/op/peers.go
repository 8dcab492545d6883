package op

import "context"

// Peers reaches the cluster's other members.
type Peers interface {
	// HasPeers reports whether there are any.
	HasPeers() bool
	// AskPeers has each of them run an Internal, Unconfirmed read on its own memory. It returns the first
	// result that is not an error, or nil if none comes soon. Call it from an Errand, and never from a handler.
	AskPeers(ctx context.Context, call Call) []byte
}
