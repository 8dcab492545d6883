package replicate

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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

const shutdownField = "ShutdownCh"

// await is future.Error, but gives up when ctx ends.
//
// Raft abandons some futures when it shuts down, so a goroutine left to wait
// for one would never end. Its futures can watch a channel, ShutdownCh, which
// Raft leaves nil on those that it returns; only the waiter reads the field.
// The types are unexported, hence reflection.
func await(ctx context.Context, future raft.Future) error {
	pending := reflect.ValueOf(future)
	if pending.Kind() != reflect.Pointer {
		return future.Error() // It was refused on the spot.
	}
	giveUp := make(chan struct{})
	pending.Elem().FieldByName(shutdownField).Set(reflect.ValueOf(giveUp))
	defer context.AfterFunc(ctx, func() { close(giveUp) })()
	err := future.Error()
	if errors.Is(err, raft.ErrRaftShutdown) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// checkFutures fails if a version of Raft has changed what await relies on. It finds
// the types of the futures in raftType, whose channels carry them to Raft's goroutines.
func checkFutures(raftType reflect.Type) error {
	const advice = "build with the version of hashicorp/raft that Folkmoot's go.mod names"
	err := errors.New("replicate: cannot find the types of Raft's futures; " + advice)
	for channel := range raftType.Fields() {
		if channel.Type.Kind() != reflect.Chan {
			continue
		}
		future := channel.Type.Elem()
		if future.Kind() != reflect.Pointer || !future.Implements(reflect.TypeFor[raft.Future]()) {
			continue
		}
		if field, _ := future.Elem().FieldByName(shutdownField); field.Type != reflect.TypeFor[chan struct{}]() {
			return fmt.Errorf("replicate: %v has no channel %s; %s", future, shutdownField, advice)
		}
		err = nil
	}
	return err
}
