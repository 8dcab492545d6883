package replicate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// seat is one member's place in the Raft configuration, which holds its name
// and address as "name@host:port".
type seat struct {
	ID, Name, Address string
	Voter             bool
}

// roster is a Raft configuration and the index of its entry. It is immutable.
type roster struct {
	Index uint64
	Seats []seat
}

func (s seat) server() raft.Server {
	server := raft.Server{ID: raft.ServerID(s.ID), Address: raft.ServerAddress(s.Name + "@" + s.Address)}
	if !s.Voter {
		server.Suffrage = raft.Nonvoter
	}
	return server
}

func rosterOf(index uint64, configuration raft.Configuration) roster {
	r := roster{Index: index}
	for _, server := range configuration.Servers {
		label := string(server.Address)
		at := strings.LastIndexByte(label, '@')
		r.Seats = append(r.Seats, seat{string(server.ID), label[:max(at, 0)], label[at+1:], server.Suffrage == raft.Voter})
	}
	return r
}

func (r roster) configuration() (configuration raft.Configuration) {
	for _, s := range r.Seats {
		configuration.Servers = append(configuration.Servers, s.server())
	}
	return configuration
}

// entry returns the roster as the log has it.
func (r roster) entry(term uint64) *raft.Log {
	return &raft.Log{Index: r.Index, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(r.configuration())}
}

func (r roster) find(id string) (seat, bool) {
	if i := slices.IndexFunc(r.Seats, func(s seat) bool { return s.ID == id }); i >= 0 {
		return r.Seats[i], true
	}
	return seat{}, false
}

func (r roster) has(id string) bool {
	_, found := r.find(id)
	return found
}

func (r roster) voters() []seat {
	return slices.DeleteFunc(slices.Clone(r.Seats), func(s seat) bool { return !s.Voter })
}

func (r roster) soleVoter(id string) bool {
	for _, s := range r.Seats {
		if s.Voter != (s.ID == id) {
			return false
		}
	}
	return r.has(id)
}

func majorityOf(voters int) int { return voters/2 + 1 }

func (r roster) checkNameFree(id, name string) error {
	if slices.ContainsFunc(r.Seats, func(s seat) bool { return s.Name == name && s.ID != id }) {
		return refusal(fmt.Sprintf("the cluster already has a member named %q; choose another --name, or remove that member first", name))
	}
	return nil
}

func (r roster) checkRoomFor(joiner seat) error {
	if err := checkName(joiner.Name); err != nil {
		return refusal(err.Error())
	}
	if !dialable(joiner.Address) {
		return refusal("other members cannot dial that address; give --raft-advertise as host:port")
	}
	if len(r.Seats) >= maxMembers && !r.has(joiner.ID) {
		return refusal(fmt.Sprintf("the cluster is full at %d members; remove one first", maxMembers))
	}
	return r.checkNameFree(joiner.ID, joiner.Name)
}

// vouchedLeader is a leader that a known member follows. Admitting it lets a
// member whose roster is out of date receive the entries that correct it.
type vouchedLeader struct {
	id   string
	term uint64
}

// admits reports whether id may talk to this member.
func (n *Node) admits(id string) bool {
	if n.roster.get().has(id) {
		return true
	}
	vouched := n.vouched.Load()
	return vouched != nil && vouched.id == id && vouched.term >= n.term()
}

// refreshRoster follows the log. A joiner replays rosters from before its
// time, and keeps the one it was given until the log has a newer one.
func (n *Node) refreshRoster() {
	n.roster.set(n.self.joinedOr(n.log.latestRoster()))
	n.publishReadings()
	n.probeNow.raise()
}

// committedRoster is the newest roster that is known never to be rolled back.
func (n *Node) committedRoster() roster {
	return n.log.rosterAt(max(n.fsm.applied.Load(), n.fsm.rosterApplied.Load()))
}
