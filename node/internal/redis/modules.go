package redis

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

var moduleRows = command.Family("server", []command.Def{
	{Name: "module|list", Arity: 2, Flags: "noscript", Run: listModules, Help: "Name the modules of Redis's whose commands are built in."},
	command.HelpFor("module"),
})

// moduleVersion is 8.4.0, as Redis writes it. Clients compare it with the least that they need.
const moduleVersion = 80400

func listModules(*op.Tx, [][]byte) (reply.Reply, error) {
	var modules reply.Array
	for _, name := range []string{"search", "ReJSON"} {
		modules = append(modules, reply.Map{
			reply.Text("name"), reply.Text(name), reply.Text("ver"), reply.Int(moduleVersion),
			reply.Text("path"), reply.Text(""), reply.Text("args"), reply.Array{},
		})
	}
	return modules, nil
}
