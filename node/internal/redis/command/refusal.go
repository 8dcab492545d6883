package command

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// Refused declares a command of Redis's that has no meaning here, and that answers with the reason.
func Refused(name string, arity int, flags, reason string) Def {
	refusal := op.Invalid("%s is not supported: %s", strings.ToUpper(strings.ReplaceAll(name, "|", " ")), reason)
	return Def{
		Name: name, Arity: arity, Flags: flags, Help: "Refused: " + reason + ".",
		Unconfirmed: !(&redisproto.Syntax{Flags: flags}).HasFlag("write"),
		Run:         func(*op.Tx, [][]byte) (reply.Reply, error) { return nil, refusal },
	}
}

// HelpFor declares the HELP of a command that has subcommands, which lists their rows.
func HelpFor(container string) Def {
	return Def{Name: container + "|help", Arity: 2, Flags: "loading stale", Unconfirmed: true, Run: redisproto.Help, Help: "List the subcommands of " + strings.ToUpper(container) + "."}
}
