package replicate

import (
	"io"
	"slices"

	"github.com/hashicorp/raft"
)

func (t *transport) Consumer() <-chan raft.RPC { return t.incoming }

// SetHeartbeatHandler lets heartbeats overtake a slow disk, but only those that
// change nothing: Raft's handler would set the term and state beside its main
// loop, without a lock.
func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(func(rpc raft.RPC) {
		if beat, ok := rpc.Command.(*raft.AppendEntriesRequest); ok && t.node.is(raft.Follower, beat.Term) {
			handle(rpc)
		} else {
			t.deliver(rpc)
		}
	})
}

// receive passes requests to Raft, less what the log has already.
func (t *transport) receive() {
	for {
		select {
		case <-t.node.life.Done():
			return
		case rpc := <-t.NetworkTransport.Consumer():
			switch request := rpc.Command.(type) {
			case *raft.AppendEntriesRequest:
				skipCut(request, t.node.log.newestMarker().Index)
			case *raft.InstallSnapshotRequest:
				if t.declineSnapshot(rpc, request) {
					continue
				}
			}
			t.deliver(rpc)
		}
	}
}

func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.incoming <- rpc:
	case <-t.node.life.Done():
	}
}

// skipCut drops the part of a request that lies under the snapshot. That part
// is committed, so it matches; Raft would look for it in the log, and refuse.
func skipCut(request *raft.AppendEntriesRequest, cut uint64) {
	if request.PrevLogEntry <= cut {
		request.PrevLogEntry, request.PrevLogTerm = 0, 0
		request.Entries = slices.DeleteFunc(request.Entries, func(entry *raft.Log) bool { return entry.Index <= cut })
	}
}

// declineSnapshot acknowledges a snapshot that would add nothing. Installing it
// would discard later entries, which this member may have promised to keep.
func (t *transport) declineSnapshot(rpc raft.RPC, request *raft.InstallSnapshotRequest) bool {
	n := t.node
	if !n.log.covers(request.LastLogIndex, request.LastLogTerm) {
		return false
	}
	n.tasks.Go(func() {
		_, err := io.Copy(io.Discard, rpc.Reader)
		term := n.term()
		rpc.Respond(&raft.InstallSnapshotResponse{Term: term, Success: term == request.Term}, err)
	})
	return true
}
