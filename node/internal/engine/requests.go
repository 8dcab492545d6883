package engine

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var requests = table.New[op.Request]("request")

func init() {
	table.Declare(requests, table.Spec[op.Request]{
		Labels: func(r op.Request) []op.Label { return r.Labels },
		// A request is found under its caller's name, so only that caller reads it, and has had its result already.
		SelfJudged: true,
		Lifetime:   func(op.Request) time.Duration { return time.Hour },
		// An erased request leaves its key, so that a late retry cannot bring the data back.
		Remove: func(tx *op.Tx, key string, _ op.Request) { requests.Update(tx, key, op.Request{}) },
		Export: table.Export{Never: "a retry goes to the cluster that had the request"},
	})
}

// requestTable implements op.Requests.
type requestTable struct{}

func (requestTable) Get(tx *op.Tx, key string) (op.Request, bool) { return requests.Get(tx, key) }

func (requestTable) Put(tx *op.Tx, key string, r op.Request) { requests.Put(tx, key, r) }
