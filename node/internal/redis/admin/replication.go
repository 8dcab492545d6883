package admin

import (
	"net"
	"slices"
	"strconv"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

// recountEvery paces a WAIT. How far another member has got comes with probes, not with an event.
const recountEvery = 100 * time.Millisecond

// role gives indexes of the Raft log where Redis gives offsets.
func role(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	members, others := cluster.Members(tx), reply.Array{}
	for _, m := range members {
		if host, port, err := net.SplitHostPort(m.Redis); err == nil && m.Reachable && !m.Self {
			others = append(others, reply.Texts(host, port, strconv.FormatUint(m.Applied, 10)))
		}
	}
	return reply.Array{reply.Text("master"), reply.Int(appliedHere(members)), others}, nil
}

func appliedHere(members []cluster.Member) uint64 {
	for _, m := range members {
		if m.Self {
			return m.Applied
		}
	}
	return 0
}

func wait(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	wanted, err := command.Int(args[0])
	if err != nil {
		return nil, err
	}
	return awaitReplicas(tx, wanted, args[:2], args[2:])
}

// waitAOF always counts this member, since a member syncs an entry to its log before it applies it.
func waitAOF(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	local, err := command.Int(args[0])
	if err != nil {
		return nil, err
	}
	if local < 0 || local > 1 {
		return nil, op.Invalid("value is out of range, value must between 0 and 1")
	}
	wanted, err := command.Int(args[1])
	if err != nil || wanted < 0 {
		return nil, op.Invalid("value is out of range, must be positive")
	}
	replicas, err := awaitReplicas(tx, wanted, args[:3], args[3:])
	return reply.Array{reply.Int(1), replicas}, err
}

// awaitReplicas runs in a confirmed read, so this member has applied all that its caller wrote.
// The command's own arguments end with its timeout. While it waits, a further one keeps that index.
func awaitReplicas(tx *op.Tx, wanted int64, own, further [][]byte) (reply.Int, error) {
	timeout, err := command.TimeoutMillis(own[len(own)-1])
	if err != nil {
		return 0, err
	}
	members := cluster.Members(tx)
	index := appliedHere(members)
	if len(further) > 0 {
		index, _ = strconv.ParseUint(string(further[0]), 10, 64)
	}
	replicas := int64(holders(members, index) - 1)
	if replicas < wanted {
		tx.Wait(op.Wait{For: timeout, Every: recountEvery, Args: append(slices.Clip(own), strconv.AppendUint(nil, index, 10))})
	}
	return reply.Int(replicas), nil
}

// holders counts the members known to hold a committed entry: a majority, or as many as have said so.
func holders(members []cluster.Member, index uint64) int {
	var voters, applied int
	for _, m := range members {
		if m.Voter {
			voters++
		}
		if m.Applied >= index {
			applied++
		}
	}
	return max(voters/2+1, applied)
}
