package redisproto

import (
	"strings"

	"folkmoot/node/internal/op"
)

// Resolve finds the row that a Redis client's words name, and its arguments.
// Native operations take one argument, their JSON input, or none.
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
		return nil, nil, WrongArity(row.Name)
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
