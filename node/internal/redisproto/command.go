// Package redisproto is what the Redis door and the Redis commands share: how a command is
// declared and found, and what transactions, subscribers and INFO carry between the two.
package redisproto

import (
	"cmp"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// Syntax is the part of a row that Redis's COMMAND reports, in Redis's terms.
type Syntax struct {
	// Group is the command's family, such as "string".
	Group string
	// Arity counts words, the name included. A negative one is a minimum.
	Arity int
	// Flags are Redis's, separated by spaces. "write" and "blocking" take effect.
	Flags string
	// FirstKey, LastKey and KeyStep place the keys. A negative LastKey counts from the end.
	FirstKey, LastKey, KeyStep int
	// FindKeys replaces those three where the arguments say where the keys are.
	// It must tolerate malformed arguments.
	FindKeys func(args [][]byte) [][]byte
}

// HasFlag reports whether the command has one of Redis's flags.
func (s *Syntax) HasFlag(flag string) bool { return slices.Contains(strings.Fields(s.Flags), flag) }

// Handler runs a Redis command, given the words after its name, of which there
// are as many as its arity demands.
type Handler func(tx *op.Tx, args [][]byte) (reply.Reply, error)

// Command declares a Redis command.
func Command(spec op.Spec, syntax Syntax, run Handler) *op.Row {
	return &op.Row{
		Spec: spec, Syntax: &syntax, Writes: syntax.HasFlag("write"), Waits: syntax.HasFlag("blocking"),
		Run: func(tx *op.Tx) (reply.Reply, error) { return run(tx, tx.Call.Args) },
	}
}

// Keys implements op.Syntax.
func (s *Syntax) Keys(name string, args [][]byte) (keys [][]byte) {
	if s.FindKeys != nil {
		return s.FindKeys(args)
	}
	if s.FirstKey == 0 {
		return nil
	}
	nameWords, last := 1+strings.Count(name, "|"), s.LastKey
	if last < 0 {
		last += nameWords + len(args)
	}
	for i := s.FirstKey - nameWords; i <= last-nameWords && i < len(args); i += s.KeyStep {
		keys = append(keys, args[i])
	}
	return keys
}

// Grows implements op.Syntax.
func (s *Syntax) Grows() bool { return s.HasFlag("denyoom") }

// SyntaxOf returns the syntax of a Redis command, or nil for any other row.
func SyntaxOf(row *op.Row) *Syntax {
	syntax, _ := row.Syntax.(*Syntax)
	return syntax
}

// Help is the handler of a HELP subcommand: it lists the others of its command.
func Help(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	container, _, _ := strings.Cut(tx.Call.Row.Name, "|")
	lines := reply.Array{reply.Status(strings.ToUpper(container) + " <subcommand> [<arg> ...]. Subcommands are:")}
	for _, row := range tx.Member().Catalog.Rows {
		if name, ok := strings.CutPrefix(row.Name, container+"|"); ok {
			lines = append(lines, reply.Status(strings.ToUpper(name)), reply.Status("    "+row.Help))
		}
	}
	return lines, nil
}

// WrongArity is Redis's error for the wrong number of arguments.
func WrongArity(name string) *op.Error {
	return op.Invalid("wrong number of arguments for '%s' command", name)
}

// ErrorReply returns an error as the protocol shows it.
func ErrorReply(e *op.Error) reply.Error {
	return reply.Error(cmp.Or(e.Code, e.Kind.Info().RedisPrefix) + " " + e.Message)
}
