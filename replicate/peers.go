package replicate

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Member is one member of the cluster, as this one last saw it.
type Member struct {
	ID, Name, Address        string
	Voter, Leader, Reachable bool
	// Applied is the index of the last command that it has applied.
	Applied uint64
	// Format is that of its Config, when it was last reached.
	Format int
	// Skew is how far its wall clock is ahead of this member's.
	Skew time.Duration
	// Silent is how long it has failed every probe.
	Silent time.Duration
	// Stalled says that its disk hangs. Differs says that its Checksum was not
	// this member's, when the two were last compared at the same entry.
	Stalled, Differs bool
}

// Members lists the cluster by name, from memory. Probe refreshes it.
func (n *Node) Members() []Member {
	leader := n.leader.get()
	var members []Member
	for _, s := range n.roster.get().Seats {
		m := Member{ID: s.ID, Name: s.Name, Voter: s.Voter, Leader: s.ID == leader.ID}
		if s.ID == n.ID() {
			m.Address, m.Reachable, m.Applied = n.addr, true, n.fsm.applied.Load()
			m.Stalled, m.Format = n.Stalled(), n.cfg.Format
		} else {
			seen := n.peer(s.ID).lastSeen()
			m.Address, m.Reachable, m.Applied, m.Skew = cmp.Or(seen.address, s.Address), seen.reachable, seen.applied, seen.skew
			m.Stalled, m.Differs, m.Format = seen.reachable && seen.stalled, seen.differs, seen.format
			if seen.failures > 0 {
				m.Silent = time.Since(seen.silentSince)
			}
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// MembersChanged returns a channel that is closed when a member may have come
// or gone. Take it before calling Members.
func (n *Node) MembersChanged() <-chan struct{} { return n.roster.changed.next() }

// peer is what this member keeps about another.
type peer struct {
	id string
	// Two connections, so that a large Ask delays no probe and no read.
	asks, control callConn
	progress      progress
	gone          chan struct{} // closed once it is no longer a member
	probing       atomic.Bool
	termCalls     atomic.Int32

	mu   sync.Mutex
	seen sighting
}

// sighting is what probes have learned of a peer.
type sighting struct {
	name, address string // as last announced, or empty
	probedAt      time.Time
	reachable     bool
	failures      int // in a row
	silentSince   time.Time
	reported      bool // its silence has been logged
	applied       uint64
	format        int
	caughtUp      bool
	skew          time.Duration
	clock         clockReading
	stalled, slow bool // its disk
	sample        sample
	differs       bool
}

func (p *peer) lastSeen() sighting {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen
}

func (p *peer) update(edit func(*sighting)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.seen)
}

func (n *Node) peer(id string) *peer {
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	p := n.peers[id]
	if p == nil {
		p = &peer{id: id, asks: callConn{node: n, id: id}, control: callConn{node: n, id: id}, gone: make(chan struct{})}
		p.progress.wake = newSignal()
		n.peers[id] = p
	}
	return p
}

// others lists the peers in the roster.
func (n *Node) others() (others []*peer) {
	for _, s := range n.roster.get().Seats {
		if s.ID != n.ID() {
			others = append(others, n.peer(s.ID))
		}
	}
	return others
}

func (n *Node) forgetFormerPeers() {
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	for id, p := range n.peers {
		if !n.admits(id) {
			close(p.gone)
			delete(n.peers, id)
		}
	}
}

// addressOf prefers what a member has announced to the roster, which cannot
// change while there is no leader.
func (n *Node) addressOf(id string) string {
	s, _ := n.roster.get().find(id)
	return cmp.Or(n.peer(id).lastSeen().address, s.Address)
}

func (n *Node) reachable(id string) bool { return id == n.ID() || n.peer(id).lastSeen().reachable }
