package redisproto

import "folkmoot/node/internal/op/reply"

// moduleVersion is Version as Redis writes a module's. Clients compare it with the least that they need.
const moduleVersion = 80400

// Modules describes the modules of Redis's whose commands are built in, for MODULE LIST and HELLO.
func Modules() (modules reply.Array) {
	for _, name := range []string{"search", "ReJSON"} {
		modules = append(modules, reply.Map{
			reply.Text("name"), reply.Text(name), reply.Text("ver"), reply.Int(moduleVersion),
			reply.Text("path"), reply.Text(""), reply.Text("args"), reply.Array{},
		})
	}
	return modules
}
