package embedder

import (
	"context"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Status is how the cluster's embedding stands, as one member sees it.
type Status struct {
	// Own is set if this member has an embedder, and Offered if any has.
	Own, Offered bool
	// Model and Size are those of the stored vectors. Size is zero if the cluster has never had an embedder.
	Model string
	Size  int
	// Differs is set if this member's embedder has another model.
	Differs bool
	// Trouble says why this member cannot embed records, or is empty.
	Trouble string
	table.VectorProgress
}

// StatusOf returns the status, for doctor.
func StatusOf(tx *op.Tx) Status {
	l, s := locals.Of(tx.Member()), currentState(tx)
	status := Status{Own: l.client != nil, Offered: len(s.Offers) > 0, Model: s.Model.Name, Size: s.Model.size()}
	if status.Size > 0 {
		status.VectorProgress = table.CountVectors(tx)
	}
	if own := l.model.Load(); own != nil && status.Size > 0 {
		status.Differs = !own.sameAs(s.Model)
	}
	if trouble := l.trouble.Load(); trouble != nil {
		status.Trouble = *trouble
	}
	return status
}

// Probe returns why the member's embedder would not answer a query now. It returns nil if it would, or if there is none.
func Probe(ctx context.Context, m *op.Member) error {
	l := locals.Of(m)
	if l.client == nil {
		return nil
	}
	found, err := l.client.identify(ctx, queryTimeout)
	if own := l.model.Load(); err == nil && own != nil && !own.sameAs(found) {
		l.doubted.raise()
	}
	return err
}
