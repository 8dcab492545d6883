package redis

import (
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/info"
	"folkmoot/node/internal/redis/keyspace"
)

var serverRows = command.Family("server", []command.Def{
	{Name: "dbsize", Arity: 1, Flags: "readonly fast", Run: dbSize, Help: "Count the keys of the selected database."},
	{Name: "time", Arity: 1, Flags: "loading stale fast", Unconfirmed: true, Run: serverTime, Help: "Return the Unix time, as seconds and microseconds."},
	{Name: "info", Arity: -1, Flags: "loading stale", Unconfirmed: true, Run: info.Run, Help: "Describe this member."},
})

func dbSize(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	return reply.Int(keyspace.Selected(tx).Size()), nil
}

func serverTime(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	now := tx.Time()
	return reply.Texts(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000)), nil
}
