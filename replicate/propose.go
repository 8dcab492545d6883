package replicate

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// enqueueTimeout is how often a proposal that waits for Raft's attention looks
// at its context.
const enqueueTimeout = 50 * time.Millisecond

var errNotStarted = errors.New("the member has not started")

// Propose appends entry to the log, on the leader only, and returns once the
// local Machine has applied it. The caller must not change entry afterwards,
// whatever the outcome. The error is ErrNotApplied or ErrUnknown.
func (n *Node) Propose(ctx context.Context, entry []byte) error {
	future, err := n.submit(ctx, func(r *raft.Raft) raft.Future { return r.Apply(entry, enqueueTimeout) })
	if err != nil {
		return err
	}
	if applied, ok := future.(raft.ApplyFuture); ok {
		if err, failed := applied.Response().(error); failed {
			return unknown(err)
		}
	}
	return nil
}

// submit hands Raft something to commit, and waits for the outcome.
func (n *Node) submit(ctx context.Context, enqueue func(*raft.Raft) raft.Future) (raft.Future, error) {
	r := n.raft.Load()
	if r == nil {
		return nil, notApplied(errNotStarted)
	}
	ctx, cancel := n.bound(ctx)
	defer cancel()
	for ctx.Err() == nil {
		if n.log.writing.overdue() {
			return nil, notApplied(errStalled)
		}
		future := enqueue(r)
		switch err := await(ctx, future); {
		case err == nil:
			return future, nil
		case errors.Is(err, raft.ErrEnqueueTimeout):
		case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
			return nil, notApplied(err)
		default:
			return nil, unknown(err)
		}
	}
	return nil, notApplied(context.Cause(ctx))
}
