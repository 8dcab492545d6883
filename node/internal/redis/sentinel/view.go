package sentinel

import (
	"net"
	"slices"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
)

// view is the cluster as the answering member sees it.
type view struct {
	members      []cluster.Member // those that Redis clients can use
	self, master cluster.Member

	voters, reachableVoters int
}

// look prefers the leader as master, which saves each write a hop.
func look(tx *op.Tx) (v view) {
	for _, m := range cluster.Members(tx) {
		if m.Self {
			v.self = m
		}
		if m.Voter {
			v.voters++
		}
		if m.Voter && m.Reachable {
			v.reachableVoters++
		}
		if m.Redis == "" {
			continue
		}
		v.members = append(v.members, m)
		if m.Leader && m.Reachable {
			v.master = m
		}
	}
	if v.master.ID == "" {
		v.master = v.self
	}
	return v
}

func (v view) quorum() int { return v.voters/2 + 1 }

func (v view) others(than cluster.Member) []cluster.Member {
	return slices.DeleteFunc(slices.Clone(v.members), func(m cluster.Member) bool { return m.ID == than.ID })
}

func hostAndPort(m cluster.Member) (host, port string) {
	host, port, _ = net.SplitHostPort(m.Redis) // checked when the member started
	return host, port
}
