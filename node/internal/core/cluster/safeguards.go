package cluster

import (
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// HipaaMark ends an invite to a cluster with that profile, so that a member
// which lacks a safeguard is refused before it counts towards the majority.
const HipaaMark = ".hipaa"

// lacking has, under each member's id, the safeguards of the hipaa profile that it last started without.
var lacking = table.New[string]("cluster.lacking")

var setPolicyOp = identity.SetPolicyRow(checkSafeguards)

// checkSafeguards refuses the hipaa profile while it would stop a member.
func checkSafeguards(tx *op.Tx) error {
	var unready []string
	for _, m := range Raft(tx.Member()).Members() {
		switch lacks, known := lacking.Get(tx, m.ID); {
		case !known:
			return op.Unavailable("%s has yet to say which safeguards it has; try again once it is running", m.Name)
		case lacks != "":
			unready = append(unready, "On "+m.Name+": "+lacks+".")
		}
	}
	if unready != nil {
		return op.Precondition("the hipaa profile needs every safeguard on every member; restart these first, one at a time. %s", strings.Join(unready, " "))
	}
	return nil
}
