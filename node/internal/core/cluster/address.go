package cluster

import (
	"context"
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// redisAddresses has, under each member's id, where Redis clients reach it.
var redisAddresses = table.New[string]("cluster.redis")

// ownAddress stands in for this member's record, which is stale until a majority has taken the new one.
var ownAddress op.PerMember[string]

// Member is one member of the cluster, as this one last saw it.
type Member struct {
	replicate.Member
	Self  bool
	Redis string // empty if its Redis door is off, or it has yet to say
}

// Members lists the cluster by name. It asks nobody.
func Members(tx *op.Tx) (members []Member) {
	node := Raft(tx.Member())
	for _, peer := range node.Members() {
		m := Member{Member: peer, Self: peer.ID == node.ID()}
		if m.Redis, _ = redisAddresses.Get(tx, m.ID); m.Self {
			m.Redis = *ownAddress.Of(tx.Member())
		}
		members = append(members, m)
	}
	return members
}

// Advertise notes where Redis clients reach this member and which safeguards it lacks, and
// returns what tells the others, to be repeated until it succeeds. Call it before a door opens.
// adminToken is asked each time for the token in the member's admin.token, if any.
func Advertise(path op.Path, address string, lacks []string, adminToken func() identity.TokenHash) (announce func(context.Context) error) {
	*ownAddress.Of(path.Member()) = address
	return func(ctx context.Context) error {
		args := [][]byte{[]byte(Raft(path.Member()).ID()), []byte(address), []byte(strings.Join(lacks, "; ")), []byte(adminToken())}
		_, err := op.DoOne(ctx, path, op.Server, op.Call{Row: advertiseOp, Args: args})
		return err
	}
}

var advertiseOp = &op.Row{
	Spec: op.Spec{Name: "cluster.advertise", Internal: true}, Writes: true,
	Run: func(tx *op.Tx) (reply.Reply, error) {
		id, address, lacks := string(tx.Call.Args[0]), string(tx.Call.Args[1]), string(tx.Call.Args[2])
		noteByMember(tx, redisAddresses, id, address)
		noteByMember(tx, lacking, id, lacks)
		noteByMember(tx, adminTokens, id, string(tx.Call.Args[3]))
		return reply.OK, nil
	},
}

// noteByMember stores one member's value, and removes those of former members.
func noteByMember(tx *op.Tx, t table.Table[string], id, value string) {
	current := Raft(tx.Member()).Members()
	for other := range t.Keys(tx, table.All) {
		if !hasSeat(current, other) {
			t.Delete(tx, other)
		}
	}
	if known, ok := t.Get(tx, id); !ok || known != value {
		t.Put(tx, id, value)
	}
}
