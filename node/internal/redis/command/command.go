// Package command is what the families of Redis commands share: how a command
// is declared, and how its arguments are read.
package command

import (
	"cmp"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// Def declares one command. Arity and Flags are as in [redisproto.Syntax].
type Def struct {
	Name  string
	Arity int
	Flags string
	Keys  Keys
	Run   redisproto.Handler
	Help  string

	// Parse, in place of Run, is for a command whose arguments are slow to read. See [op.Row].
	Parse func(args [][]byte) (Action, error)

	// Tier is Contributor for a write and Observer for a read, unless it is set.
	Tier tiers.Tier
	// Here and Unconfirmed are as in [op.Spec].
	Here, Unconfirmed bool
}

// Action is a command whose arguments have been read. It may be run more than once.
type Action func(*op.Tx) (reply.Reply, error)

func runParsed(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	action, err := tx.Call.Parsed()
	if err != nil {
		return nil, err
	}
	return action.(Action)(tx)
}

// Keys places a command's keys among its words, as in [redisproto.Syntax].
type Keys struct {
	First, Last, Step int
	Find              func(args [][]byte) [][]byte
}

// The usual places for keys.
var (
	OneKey   = Keys{First: 1, Last: 1, Step: 1}
	TwoKeys  = Keys{First: 1, Last: 2, Step: 1}
	AllKeys  = Keys{First: 1, Last: -1, Step: 1}
	KeyPairs = Keys{First: 1, Last: -1, Step: 2}

	SubcommandKey   = Keys{First: 2, Last: 2, Step: 1}
	KeysThenTimeout = Keys{First: 1, Last: -2, Step: 1}
)

// CountedKeys places keys that follow their own number, which is argument at.
// With a destination, the first argument is a key too.
func CountedKeys(at int, destination bool) Keys {
	find := func(args [][]byte) (keys [][]byte) {
		if len(args) <= at {
			return nil
		}
		if destination {
			keys = append(keys, args[0])
		}
		if n, err := Int(args[at]); err == nil && n > 0 && n < int64(len(args)-at) {
			keys = append(keys, args[at+1:at+1+int(n)]...)
		}
		return keys
	}
	if destination {
		return Keys{First: 1, Last: 1, Step: 1, Find: find}
	}
	return Keys{Find: find}
}

// StewardOrDefault guards what clears the server. A laptop's tests do that, and have no token.
func StewardOrDefault(tx *op.Tx) error {
	if err := (tiers.Need{Tier: tiers.Steward}).Check(tx.Caller.Subject, tx.Call.Row.Name); err != nil && !tx.Caller.Anonymous {
		return op.Denied("%v", err)
	}
	return nil
}

// Family makes the rows of commands that Redis lists under one group.
func Family(group string, defs []Def) []*op.Row {
	rows := make([]*op.Row, len(defs))
	for i, d := range defs {
		redis := redisproto.Syntax{
			Group: group, Arity: d.Arity, Flags: d.Flags,
			FirstKey: d.Keys.First, LastKey: d.Keys.Last, KeyStep: d.Keys.Step, FindKeys: d.Keys.Find,
		}
		usual := tiers.Observer
		if redis.HasFlag("write") {
			usual = tiers.Contributor
		}
		spec := op.Spec{Name: d.Name, Help: d.Help, Tier: cmp.Or(d.Tier, usual), Here: d.Here, Unconfirmed: d.Unconfirmed}
		if d.Parse == nil {
			rows[i] = redisproto.Command(spec, redis, d.Run)
			continue
		}
		rows[i] = redisproto.Command(spec, redis, runParsed)
		rows[i].Parse = func(args [][]byte) (any, error) { return d.Parse(args) }
	}
	return rows
}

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

// BadSubcommand is the error for a subcommand with words that it does not take.
func BadSubcommand(container, name string) error {
	return op.Invalid("unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", name, container)
}
