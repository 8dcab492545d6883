// Package offer tells a caller which operations are of use to it.
package offer

import (
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// Feature is operation.list.
var Feature = op.Feature{Rows: []*op.Row{listOp}}

// documentActions are what operations ask of the contract, beyond reading.
var documentActions = map[string]contract.Action{
	"doc.write": contract.Write, "goal.done": contract.Append, "doc.append": contract.Append, "goal.add": contract.Append,
	"proposal.open": contract.Propose,
}

var listOp = op.Read(op.Spec{
	Name: "operation.list",
	Help: "List the operations that your tier, kind and roles allow.",
	Tier: tiers.Observer, OpenTo: op.AnyIdentity,
}, list)

type operation struct {
	Name string `json:"name"`
	Help string `json:"help"`
}

func list(tx *op.Tx, _ op.None) (op.List[operation], error) {
	rules, who := contracts.Current(tx), contracts.Actor(tx, tx.Caller)
	offered := op.List[operation]{Items: []operation{}}
	for _, row := range tx.Member().Catalog.Rows {
		action, governed := documentActions[row.Name]
		if row.Native != nil && tx.Caller.May(row) == nil && (!governed || rules.Offers(who, action)) {
			offered.Items = append(offered.Items, operation{row.Name, row.Help})
		}
	}
	return offered, nil
}
