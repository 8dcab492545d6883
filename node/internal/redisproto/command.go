// Package redisproto is what the Redis door and the Redis commands share: how a command is
// declared and found, and what transactions, subscribers and INFO carry between the two.
package redisproto

import (
	"bytes"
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
func (s *Syntax) HasFlag(flag string) bool {
	// A script asks for each command that it calls, so the usual answer must not split the flags.
	return strings.Contains(s.Flags, flag) && slices.Contains(strings.Fields(s.Flags), flag)
}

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

// MayWait implements op.Syntax. Stream commands wait only if they are given BLOCK.
func (s *Syntax) MayWait(args [][]byte) bool {
	return s.Group != "stream" || slices.ContainsFunc(args, func(arg []byte) bool { return bytes.EqualFold(arg, []byte("block")) })
}

// Keys implements op.Syntax.
func (s *Syntax) Keys(name string, args [][]byte) [][]byte { return s.AppendKeys(nil, name, args) }

// AppendKeys adds the command's keys to a list.
func (s *Syntax) AppendKeys(keys [][]byte, name string, args [][]byte) [][]byte {
	if s.FindKeys != nil {
		return append(keys, s.FindKeys(args)...)
	}
	if s.FirstKey == 0 {
		return keys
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

// Resolve finds the row that a Redis client's words name, and its arguments.
// Native operations take one argument, their JSON input, or none.
// A command with the wrong number of arguments has its row too, beside the error.
func Resolve(c *op.Catalog, words [][]byte) (*op.Row, [][]byte, error) {
	var buffer [64]byte
	name := appendLower(buffer[:0], words[0])
	row, args := c.Public(string(name)), words[1:]
	if row != nil && strings.Contains(row.Name, "|") {
		row = nil // "client|id" is a row's name, not a command
	}
	if c.HasSubcommands(string(name)) {
		switch {
		case len(args) > 0:
			if row = c.Public(string(appendLower(append(name, '|'), args[0]))); row == nil {
				return nil, nil, op.Invalid("unknown subcommand '%s'. Try %s HELP.", clip(args[0], 128), strings.ToUpper(string(name)))
			}
			args = args[1:]
		case row == nil:
			return nil, nil, WrongArity(string(name))
		}
	}
	switch {
	case row == nil:
		return nil, nil, unknownCommand(words)
	case row.Native != nil && len(args) > 1:
		return nil, nil, op.Invalid("%s takes one argument, its input as a JSON object", row.Name)
	case row.Syntax != nil && !SyntaxOf(row).takes(len(words)):
		return row, nil, WrongArity(row.Name)
	}
	return row, args, nil
}

func (s *Syntax) takes(words int) bool { return words == s.Arity || s.Arity <= 0 && words >= -s.Arity }

func unknownCommand(words [][]byte) *op.Error {
	if len(words) == 1 {
		return op.Invalid("unknown command '%s'", clip(words[0], 128))
	}
	var args strings.Builder
	for _, arg := range words[1:] {
		if args.Len() >= 128 {
			break
		}
		args.WriteString("'" + string(clip(arg, 128-args.Len())) + "' ")
	}
	return op.Invalid("unknown command '%s', with args beginning with: %s", clip(words[0], 128), args.String())
}

func clip(word []byte, n int) []byte { return word[:min(len(word), n)] }

// appendLower clips the word, since no row has a long name.
func appendLower(dst, word []byte) []byte {
	for _, c := range clip(word, 48) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
