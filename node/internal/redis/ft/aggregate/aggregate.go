// Package aggregate is FT.AGGREGATE and FT.HYBRID, which pass a query's matches through a
// pipeline. Package ft finds the matches, and so decides which keys the caller may read.
package aggregate

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/ft"
	"folkmoot/node/internal/redis/ft/expr"
	"folkmoot/node/internal/redis/keyspace"
)

const noCursors = "page with SORTBY and LIMIT"

// Rows are the commands that have a pipeline.
var Rows = command.Family("search", []command.Def{
	{Name: "ft.aggregate", Arity: -3, Flags: "readonly", Here: true, Run: aggregate, Help: "Group, compute, filter and sort the matches of a query."},
	{Name: "ft.hybrid", Arity: -7, Flags: "readonly", Here: true, Run: hybrid, Help: "Rank keys by a text query and a vector together."},
	command.Refused("ft.cursor", -2, "readonly", noCursors),
})

func aggregate(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := ft.NewRequest(tx, args[0], args[1])
	if err != nil {
		return nil, err
	}
	var p pipeline
	w := words{ft.NewArguments("ft.aggregate", args[2:])}
	for w.More() {
		if w.Skip("addscores") {
			request.Scored = true
		} else if !p.parseStep(w) {
			w.option(request)
		}
	}
	if w.Err != nil {
		return nil, w.Err
	}
	matches, err := request.Run()
	if err != nil {
		return nil, err
	}

	rs := &results{request: request, rows: make([]row, len(matches)), total: len(matches)}
	tally := keyspace.Selected(tx).Tally()
	for i, m := range matches {
		rs.rows[i].match = m
		tally.Add(m.Key)
	}
	tally.Audit()
	if request.Scored {
		rs.score = func(r row) expr.Value { return expr.Number(r.match.Score) }
		rs.show(scoreName, rs.score)
	}
	for _, name := range request.Yields() {
		rs.show(name, func(r row) expr.Value { return numberIf(r.match.Distance(name)) })
	}
	if err := p.run(rs); err != nil {
		return nil, err
	}
	return aggregateReply(rs, tx.Call.Format), nil
}

func numberIf(f float64, present bool) expr.Value {
	if !present {
		return expr.Value{}
	}
	return expr.Number(f)
}

func aggregateReply(rs *results, format reply.Format) reply.Reply {
	rows := rs.replies()
	if format != reply.RESP3 {
		return append(reply.Array{reply.Int(rs.total)}, rows...)
	}
	for i, properties := range rows {
		rows[i] = reply.Map{reply.Status("extra_attributes"), properties, reply.Status("values"), reply.Array{}}
	}
	return reply.Map{
		reply.Status("attributes"), reply.Array{},
		reply.Status("format"), reply.Status("STRING"),
		reply.Status("results"), rows,
		reply.Status("total_results"), reply.Int(rs.total),
		reply.Status("warning"), reply.Array{},
	}
}
