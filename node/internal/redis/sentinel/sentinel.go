// Package sentinel answers as Redis Sentinel does, so that a client which is
// given every member's address finds one that works.
//
// Any member takes any request, so "master" only means the member that is best
// to use. No answer needs a majority.
package sentinel

import (
	"fmt"
	"net"
	"slices"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

// serviceNames are for clients that look theirs up in MASTERS. The second is the one in Redis's examples.
var serviceNames = []string{"folkmoot", "mymaster"}

const (
	flags = "noscript loading stale"

	oneService = "the one service is this cluster; change its members with cluster.invite and cluster.remove"
	byRaft     = "the members elect their leader by Raft; see cluster.status"
)

// Rows are the subcommands of SENTINEL.
var Rows = command.Family("sentinel", []command.Def{
	answer("get-master-addr-by-name", 3, masterAddress, "Return the host and port of the member to use, for any service name."),
	answer("masters", 2, masters, "Describe the member to use, as the services folkmoot and mymaster."),
	answer("master", 3, master, "Describe the member to use, for any service name."),
	answer("replicas", 3, replicas, "Describe the members other than the one to use."),
	answer("slaves", 3, replicas, "Do as SENTINEL REPLICAS does."),
	answer("sentinels", 3, sentinels, "Describe the members other than this one."),
	answer("ckquorum", 3, checkQuorum, "Check that this member reaches a majority."),
	answer("myid", 2, myID, "Return this member's id."),
	command.HelpFor("sentinel"),

	command.Refused("sentinel|failover", -3, flags, "move the leadership with cluster.transfer"),
	command.Refused("sentinel|monitor", -2, flags, oneService),
	command.Refused("sentinel|remove", -2, flags, oneService),
	command.Refused("sentinel|reset", -2, flags, oneService),
	command.Refused("sentinel|set", -2, flags, oneService),
	command.Refused("sentinel|config", -2, flags, oneService),
	command.Refused("sentinel|flushconfig", -2, flags, oneService),
	command.Refused("sentinel|debug", -2, flags, byRaft),
	command.Refused("sentinel|info-cache", -2, flags, byRaft),
	command.Refused("sentinel|is-master-down-by-addr", -2, flags, byRaft),
	command.Refused("sentinel|pending-scripts", -2, flags, byRaft),
	command.Refused("sentinel|simulate-failure", -2, flags, byRaft),
})

func answer(name string, arity int, from func(v view, service string) reply.Reply, help string) command.Def {
	run := func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		var service string
		if len(args) > 0 {
			service = string(args[0])
		}
		v := look(tx)
		if v.self.ID == "" {
			return nil, op.Unavailable("this member is no longer in its cluster; ask another")
		}
		noteUse(tx, service, v.master.Redis)
		return from(v, service), nil
	}
	return command.Def{Name: "sentinel|" + name, Arity: arity, Flags: flags, Unconfirmed: true, Run: run, Help: help}
}

func masterAddress(v view, _ string) reply.Reply { return reply.Texts(hostAndPort(v.master.Redis)...) }

func masters(v view, _ string) reply.Reply {
	var all reply.Array
	for _, service := range serviceNames {
		all = append(all, master(v, service))
	}
	return all
}

func master(v view, service string) reply.Reply {
	others := len(v.others(v.master))
	return describe(v.master, service, "master", "role-reported", "master", "num-slaves", others, "num-other-sentinels", others, "quorum", v.quorum())
}

func replicas(v view, _ string) reply.Reply {
	all := reply.Array{}
	at := hostAndPort(v.master.Redis)
	for _, m := range v.others(v.master) {
		link := "err"
		if m.Reachable {
			link = "ok"
		}
		all = append(all, describe(m, m.Redis, "slave", "master-link-status", link, "master-host", at[0], "master-port", at[1], "slave-repl-offset", m.Applied))
	}
	return all
}

func sentinels(v view, _ string) reply.Reply {
	all := reply.Array{}
	for _, m := range v.others(v.self) {
		all = append(all, describe(m, m.Name, "sentinel"))
	}
	return all
}

func checkQuorum(v view, _ string) reply.Reply {
	if v.reachableVoters < v.quorum() {
		return reply.Error(fmt.Sprintf("NOQUORUM %d usable Sentinels. A majority needs %d of the %d voting members; see cluster.status", v.reachableVoters, v.quorum(), v.voters))
	}
	return reply.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", v.reachableVoters))
}

func myID(v view, _ string) reply.Reply { return reply.Text(v.self.ID) }

// describe gives a member's fields, with more names and values in turn. Sentinel sends them all as text.
func describe(m cluster.Member, name, flags string, more ...any) reply.Reply {
	if !m.Reachable {
		flags = "s_down," + flags + ",disconnected"
	}
	at := hostAndPort(m.Redis)
	fields := reply.Map(reply.Texts("name", name, "ip", at[0], "port", at[1], "runid", m.ID, "flags", flags))
	for _, word := range more {
		fields = append(fields, reply.Text(fmt.Sprint(word)))
	}
	return fields
}

// view is the cluster as the answering member sees it.
type view struct {
	members      []cluster.Member // those that Redis clients can use
	self, master cluster.Member

	voters, reachableVoters int
	led                     bool // there is a leader within reach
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
		v.led = v.led || m.Leader && m.Reachable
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

func hostAndPort(address string) []string {
	host, port, _ := net.SplitHostPort(address) // checked when the member started
	return []string{host, port}
}
