// Package queue gathers, from every feature, what waits for a caller's decision.
package queue

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is queue.list.
var Feature = op.Feature{Rows: []*op.Row{op.Read(op.Spec{
	Name: "queue.list",
	Help: "List everything that waits for your decision.",
	Tier: tiers.Observer, Resource: "queue",
}, list)}}

type listInput struct {
	Kind  string `json:"kind,omitempty" choices:"conflict,emergency,escalation,flag,gate,mail,pattern,proposal,task" help:"only this kind"`
	Brief bool   `json:"brief,omitempty" help:"leave out twins, which take a search of the library for each pattern"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[table.QueueItem], error) {
	afterKind, afterID, _ := strings.Cut(in.After, "/")
	return op.Collect(tx, in.Page, func(yield func(string, table.QueueItem) bool) {
		for kind, waiting := range table.Queues() {
			if kind < afterKind || in.Kind != "" && in.Kind != kind {
				continue
			}
			if kind > afterKind {
				afterID = ""
			}
			for item := range waiting(tx, afterID) {
				if item.FindTwins != nil && !in.Brief {
					item.Twins = item.FindTwins()
				}
				if item.Kind = kind; !yield(kind+"/"+item.ID, item) {
					return
				}
			}
		}
	}, nil), nil
}
