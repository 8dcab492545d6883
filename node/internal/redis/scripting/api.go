package scripting

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/scripting/sandbox"
	"folkmoot/node/internal/redisproto"
)

const (
	logWarning   = 3
	replicateAll = 3
)

var redisLibrary = sandbox.Library{
	"call":  func(m *sandbox.Machine) int { return call(m, true) },
	"pcall": func(m *sandbox.Machine) int { return call(m, false) },

	"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1OfText, "setresp": setProtocol,
	"log": discardLog, "set_repl": setReplication, "register_function": registerFunction,
	"replicate_commands": replicateCommands,

	"REDIS_VERSION": lua.LString(redisproto.Version), "REDIS_VERSION_NUM": versionNumber(),
	"LOG_DEBUG": lua.LNumber(0), "LOG_VERBOSE": lua.LNumber(1), "LOG_NOTICE": lua.LNumber(2), "LOG_WARNING": lua.LNumber(logWarning),
	"REPL_NONE": lua.LNumber(0), "REPL_AOF": lua.LNumber(1), "REPL_SLAVE": lua.LNumber(2), "REPL_REPLICA": lua.LNumber(2),
	"REPL_ALL": lua.LNumber(replicateAll),
}

func versionNumber() (number lua.LNumber) {
	for part := range strings.SplitSeq(redisproto.Version, ".") {
		n, _ := strconv.Atoi(part)
		number = number*256 + lua.LNumber(n)
	}
	return number
}

func errorTable(m *sandbox.Machine, text string) *lua.LTable { return m.Record("err", m.Copy(text)) }

func raise(m *sandbox.Machine, format string, args ...any) {
	m.Raise(errorTable(m, "ERR "+fmt.Sprintf(format, args...)))
}

func call(m *sandbox.Machine, raises bool) int {
	r := runOf(m)
	answer, err := r.invoke(m)
	if err != nil {
		switch failure := op.AsError(err); failure.Kind {
		case op.KindTooLarge, op.KindFull, op.KindUnavailable, op.KindUnknown:
			m.Stop(failure)
		default:
			answer = redisproto.ErrorReply(failure)
		}
	}
	value := fromReply(m, answer, r.format)
	if _, failed := answer.(reply.Error); failed && raises {
		m.Raise(value)
	}
	return m.Return(value)
}

func (r *run) invoke(m *sandbox.Machine) (reply.Reply, error) {
	if r.loading != nil {
		return nil, op.Invalid("a library cannot call commands while it loads; call them inside its functions")
	}
	words, err := r.commandWords(m)
	if err != nil {
		return nil, err
	}
	row, args, err := redisproto.Resolve(r.tx.Member().Catalog, words)
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "wrong number"):
		return nil, op.Invalid("Wrong number of args calling Redis command from script")
	case err != nil:
		return nil, op.Invalid("Unknown Redis command called from script")
	case row.Syntax != nil && redisproto.SyntaxOf(row).HasFlag("noscript"):
		return nil, op.Invalid("This Redis command is not allowed from script")
	case row.Writes && r.readOnly:
		return nil, op.Invalid("Write commands are not allowed from read-only scripts.")
	}
	r.call = op.Call{Row: row, Args: args, Format: r.format, DB: r.db}
	if r.readOnly && r.usesUndeclared() {
		r.tx.NoteUndeclared()
	}
	answer, err := r.tx.Invoke(&r.call)
	if err == nil && row.Name == "select" {
		err = r.selectDB(args[0])
	}
	return answer, err
}

// usesUndeclared reports whether the command that is to run names a key that the script's call does not.
func (r *run) usesUndeclared() bool {
	if r.declared == nil {
		r.declared = map[string]bool{}
		for _, key := range keysOf(r.tx.Call) {
			r.declared[string(key)] = true
		}
	}
	return slices.ContainsFunc(keysOf(&r.call), func(key []byte) bool { return !r.declared[string(key)] })
}

func keysOf(call *op.Call) [][]byte {
	if syntax := redisproto.SyntaxOf(call.Row); syntax != nil {
		return syntax.AppendKeys(nil, call.Row.Name, call.Args)
	}
	return nil
}

func (r *run) selectDB(word []byte) error {
	n, err := command.Int(word)
	if err != nil {
		return err
	}
	db, err := redisproto.Database(n)
	if err == nil {
		r.db = db
	}
	return err
}

// commandWords returns a list that its next call reuses. The words themselves are never overwritten.
func (r *run) commandWords(m *sandbox.Machine) ([][]byte, error) {
	if m.GetTop() == 0 {
		return nil, op.Invalid("Please specify at least one argument for this redis lib call")
	}
	clear(r.words)
	r.words = slices.Grow(r.words[:0], max(m.GetTop(), usualWords))[:m.GetTop()]
	words, bytes, limits := slices.Clip(r.words), 0, r.tx.Member().Limits
	for i := range words {
		switch v := m.Get(i + 1).(type) {
		case lua.LString:
			bytes += len(v)
		case lua.LNumber:
			bytes += numberWordBytes
		default:
			return nil, op.Invalid("Lua redis lib command arguments must be strings or integers")
		}
		if bytes > limits.EffectBytes() {
			return nil, sandbox.Exceeded("sent a command of more than %d MiB", limits.EffectBytes()>>20)
		}
	}
	// The words share one allocation. Each is clipped, so that appending to it leaves the next alone.
	room := make([]byte, 0, bytes)
	for i := range words {
		switch v := m.Get(i + 1).(type) {
		case lua.LString:
			room = append(room, v...)
		case lua.LNumber:
			room = appendNumberWord(room, float64(v))
		}
		words[i], room = slices.Clip(room), room[len(room):]
	}
	return words, nil
}

const (
	usualWords      = 12
	numberWordBytes = 24 // is room for the longest number
)

// appendNumberWord loses no digit, where Lua's own conversion keeps 14.
func appendNumberWord(dst []byte, f float64) []byte {
	if n := sandbox.Truncate(f); float64(n) == f {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(dst, reply.Double(f).String()...)
}

func errorReply(m *sandbox.Machine) int {
	given, ok := m.Get(1).(lua.LString)
	if !ok || m.GetTop() != 1 {
		return m.Return(errorTable(m, "ERR wrong number or type of arguments"))
	}
	text := strings.TrimRight(strings.TrimPrefix(string(given), "-"), "\r\n")
	if !strings.Contains(text, " ") {
		text = "ERR " + text
	}
	return m.Return(errorTable(m, text))
}

func statusReply(m *sandbox.Machine) int {
	if m.GetTop() != 1 || m.Get(1).Type() != lua.LTString {
		return m.Return(errorTable(m, "ERR wrong number or type of arguments"))
	}
	return m.Return(m.Record("ok", m.Get(1)))
}

func sha1OfText(m *sandbox.Machine) int {
	if m.GetTop() != 1 {
		raise(m, "wrong number of arguments")
	}
	text, _ := sandbox.AsText(m.Get(1))
	return m.Return(m.Copy(sha1Hex([]byte(text))))
}

func setProtocol(m *sandbox.Machine) int {
	if m.GetTop() != 1 {
		raise(m, "redis.setresp() requires one argument.")
	}
	switch m.Int(1) {
	case 2:
		runOf(m).format = reply.RESP2
	case 3:
		runOf(m).format = reply.RESP3
	default:
		raise(m, "RESP version must be 2 or 3.")
	}
	return 0
}

// discardLog writes nothing, because the server's log holds no values.
func discardLog(m *sandbox.Machine) int {
	if m.GetTop() < 2 {
		raise(m, "redis.log() requires two arguments or more.")
	}
	if level := m.Int(1); level < 0 || level > logWarning {
		raise(m, "Invalid log level.")
	}
	return 0
}

func replicateCommands(m *sandbox.Machine) int {
	if runOf(m).isFunction() {
		m.Fail("attempt to call field 'replicate_commands' (a nil value)")
	}
	return m.Return(lua.LTrue)
}

// setReplication changes nothing: every member holds every write.
func setReplication(m *sandbox.Machine) int {
	if m.GetTop() != 1 {
		raise(m, "redis.set_repl() requires one argument.")
	}
	if flags := m.Int(1); flags < 0 || flags > replicateAll {
		raise(m, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}
