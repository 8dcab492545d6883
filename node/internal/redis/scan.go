package redis

import (
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/keyspace"
)

var scanRows = command.Family("generic", []command.Def{
	{Name: "keys", Arity: 2, Flags: "readonly", Run: matchingKeys, Help: "List the keys that match a pattern."},
	{Name: "scan", Arity: -2, Flags: "readonly", Here: true, Run: scan, Help: "List keys a few at a time."},
})

func matchingKeys(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	filter, err := cursor.NewFilter(args[0])
	if err != nil {
		return nil, err
	}
	var names reply.Array
	for key := range keyspace.Selected(tx).Keys(filter.Span) {
		if filter.Match(key.Name()) {
			names = append(names, reply.Text(key.Name()))
		}
	}
	return names, nil
}

func scan(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := cursor.ParseRequest(args)
	if err != nil {
		return nil, err
	}
	var names reply.Array
	next := cursor.Page(tx, request, strconv.Itoa(tx.Call.DB), keyspace.Selected(tx).Keys, func(key keyspace.Key) string {
		if request.Match(key.Name()) && (request.Type == nil || *request.Type == key.Type().String()) {
			names = append(names, reply.Text(key.Name()))
		}
		return key.Name()
	})
	return next.Reply(names), nil
}
