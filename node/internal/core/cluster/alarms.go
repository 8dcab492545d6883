package cluster

import (
	"context"
	"fmt"
	"sync/atomic"

	"folkmoot/node/internal/op"
)

// Alarms are what a member has found wrong with itself.
var Alarms op.PerMember[struct {
	CutOff  atomic.Bool // it cannot confirm a read
	Damaged atomic.Bool // and waits until the others can spare it
}]

// Raised returns each alarm that the member knows of, as the cause, a semicolon and the way forward.
func Raised(m *op.Member) (alarms []string) {
	own := Alarms.Of(m)
	if own.CutOff.Load() {
		alarms = append(alarms, m.Name+" cannot reach a majority, or cannot keep up with it; use another member, and look at this one's network and disk")
	}
	if own.Damaged.Load() {
		alarms = append(alarms, "the store of "+m.Name+" is damaged; bring back every other member, or in a cluster of two join a third, and it repairs itself")
	}
	for _, peer := range Raft(m).Members() {
		if peer.Stalled {
			alarms = append(alarms, "the disk of "+peer.Name+" has stalled; look at that machine's kernel log and storage")
		}
		if peer.Differs {
			alarms = append(alarms, fmt.Sprintf("the data of %s differs from that of %s; take a backup from each, then remove the member that differs from most others and join a new one", peer.Name, m.Name))
		}
	}
	return alarms
}

type repairing struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Replacing records that a damaged member is about to come back under a new id.
func Replacing(ctx context.Context, path op.Path, id, name string) error {
	_, err := op.DoOne(ctx, path, op.Server, op.NewCall(repairOp, repairing{id, name}))
	return err
}

var repairOp = op.Write(op.Spec{Name: "cluster.repair", Resource: "member:name", Internal: true}, func(tx *op.Tx, in repairing) (op.None, error) {
	forgetInvite(tx, in.ID) // or the old key could join with it, once the replacement had been removed
	return op.None{}, nil
})
