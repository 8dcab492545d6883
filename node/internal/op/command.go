package op

import (
	"slices"
	"strings"

	"folkmoot/node/internal/reply"
)

// Redis is the part of a row that Redis's COMMAND reports, in Redis's terms.
type Redis struct {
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
func (r *Redis) HasFlag(flag string) bool { return slices.Contains(strings.Fields(r.Flags), flag) }

// Handler runs a Redis command, given the words after its name, of which there
// are as many as its arity demands.
type Handler func(tx *Tx, args [][]byte) (reply.Reply, error)

// Command declares a Redis command.
func Command(spec Spec, redis Redis, run Handler) *Row {
	return &Row{
		Spec: spec, Redis: &redis, Writes: redis.HasFlag("write"), Waits: redis.HasFlag("blocking"),
		Run: func(tx *Tx) (reply.Reply, error) { return run(tx, tx.Call.Args) },
	}
}

// Keys returns the keys that a Redis command names.
func (c *Call) Keys() [][]byte {
	switch r := c.Row.Redis; {
	case r == nil:
		return nil
	case r.FindKeys != nil:
		return r.FindKeys(c.Args)
	case r.FirstKey == 0:
		return nil
	default:
		nameWords := c.Row.nameWords()
		last := r.LastKey
		if last < 0 {
			last += nameWords + len(c.Args)
		}
		var keys [][]byte
		for i := r.FirstKey - nameWords; i <= last-nameWords && i < len(c.Args); i += r.KeyStep {
			keys = append(keys, c.Args[i])
		}
		return keys
	}
}

func (r *Row) nameWords() int { return 1 + strings.Count(r.Name, "|") }

// Help is the handler of a HELP subcommand: it lists the others of its command.
func Help(tx *Tx, _ [][]byte) (reply.Reply, error) {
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
func WrongArity(name string) *Error {
	return Invalid("wrong number of arguments for '%s' command", name)
}

// Resolve finds the row that a Redis client's words name, and its arguments.
// Native operations take one argument, their JSON input, or none.
func (c *Catalog) Resolve(words [][]byte) (*Row, [][]byte, error) {
	var buffer [64]byte
	name := appendLower(buffer[:0], words[0])
	row, args := c.public[string(name)], words[1:]
	if row != nil && row.nameWords() > 1 {
		row = nil // "client|id" is a row's name, not a command
	}
	if c.containers[string(name)] {
		switch {
		case len(args) > 0:
			if row = c.public[string(appendLower(append(name, '|'), args[0]))]; row == nil {
				return nil, nil, Invalid("unknown subcommand '%s'. Try %s HELP.", clip(args[0], 128), strings.ToUpper(string(name)))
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
		return nil, nil, Invalid("%s takes one argument, its input as a JSON object", row.Name)
	case row.Redis != nil && len(words) != row.Redis.Arity && (row.Redis.Arity > 0 || len(words) < -row.Redis.Arity):
		return nil, nil, WrongArity(row.Name)
	}
	return row, args, nil
}

func unknownCommand(words [][]byte) *Error {
	if len(words) == 1 {
		return Invalid("unknown command '%s'", clip(words[0], 128))
	}
	var args strings.Builder
	for _, arg := range words[1:] {
		if args.Len() >= 128 {
			break
		}
		args.WriteString("'" + string(clip(arg, 128-args.Len())) + "' ")
	}
	return Invalid("unknown command '%s', with args beginning with: %s", clip(words[0], 128), args.String())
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
