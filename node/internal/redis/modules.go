package redis

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redisproto"
)

var moduleRows = command.Family("server", []command.Def{
	{Name: "module|list", Arity: 2, Flags: "noscript", Run: listModules, Help: "Name the modules of Redis's whose commands are built in."},
	command.HelpFor("module"),
})

func listModules(*op.Tx, [][]byte) (reply.Reply, error) { return redisproto.Modules(), nil }
