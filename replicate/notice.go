package replicate

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// noticeDelay gives a busy leader's next entry the chance to carry the news.
const noticeDelay = time.Millisecond

// progress is what a leader knows of one follower's log. Raft tells a follower
// of a commit only with the next entry or on a timer; a notice, which is an
// empty append and costs no sync, tells it at once.
type progress struct {
	stalled atomic.Bool // replication is waiting for the member to come back
	wake    signal

	mu       sync.Mutex
	sending  int
	noticing bool
	// acked is an empty append at the follower's last acknowledged entry, with
	// the last commit index that it was told.
	acked raft.AppendEntriesRequest
}

func (p *progress) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sending++
}

// finish records an append, and reports whether sendNotices must be started.
func (p *progress) finish(request *raft.AppendEntriesRequest, accepted bool) (start bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sending--
	if !accepted || request.Term < p.acked.Term {
		return false
	}
	p.acked = *request
	if count := len(request.Entries); count > 0 {
		last := request.Entries[count-1]
		p.acked.PrevLogEntry, p.acked.PrevLogTerm, p.acked.Entries = last.Index, last.Term, nil
	}
	if p.acked.LeaderCommitIndex == p.acked.PrevLogEntry {
		return false
	}
	p.wake.raise()
	start, p.noticing = !p.noticing, true
	return start
}

// matched is the last entry that the follower is known to hold in this term.
func (p *progress) matched(term uint64) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.acked.Term != term {
		return 0
	}
	return p.acked.PrevLogEntry
}

func (p *progress) nextNotice(commit uint64) (notice raft.AppendEntriesRequest, due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	commit = min(commit, p.acked.PrevLogEntry)
	if p.sending > 0 || commit <= p.acked.LeaderCommitIndex {
		return notice, false
	}
	p.acked.LeaderCommitIndex = commit
	return p.acked, true
}

func (t *transport) sendNotices(follower *peer) {
	n, p, id := t.node, &follower.progress, raft.ServerID(follower.id)
	for {
		select {
		case <-p.wake:
		case <-follower.gone:
			return
		case <-n.life.Done():
			return
		}
		pause(n.life, noticeDelay, nil)
		// The term is checked after the commit index is read: that of a later
		// term says nothing about this term's entries.
		if notice, due := p.nextNotice(n.raft.Load().CommitIndex()); due && n.is(raft.Leader, notice.Term) {
			// Raft's timer makes up for a lost notice.
			_ = t.NetworkTransport.AppendEntries(id, raft.ServerAddress(id), &notice, new(raft.AppendEntriesResponse))
		}
	}
}

func (n *Node) announceCommit() {
	if !n.leader.get().Local {
		return
	}
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	for _, p := range n.peers {
		p.progress.wake.raise()
	}
}
