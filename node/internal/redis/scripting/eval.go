package scripting

import (
	"crypto/fips140"
	"crypto/sha1" //nolint:gosec // Redis names scripts by it
	"encoding/hex"
	"strings"
	"unsafe"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

const shaBytes = 2 * sha1.Size

var (
	errNoScript  = &op.Error{Kind: op.KindNotFound, Code: "NOSCRIPT", Message: "No matching script. Please use EVAL."}
	errWriteFlag = op.Invalid("Can not execute a script with write flag using *_ro command.")
)

// sha1Hex makes a name and protects nothing, so FIPS mode need not forbid it.
func sha1Hex(data []byte) string {
	var sum [sha1.Size]byte
	fips140.WithoutEnforcement(func() { sum = sha1.Sum(data) })
	return hex.EncodeToString(sum[:])
}

// input is what follows a script's or a function's name.
type input struct{ keys, args [][]byte }

func readInput(words [][]byte) (input, error) {
	switch n, err := command.Int(words[0]); {
	case err != nil:
		return input{}, err
	case n > int64(len(words)-1):
		return input{}, op.Invalid("Number of keys can't be greater than number of args")
	case n < 0:
		return input{}, op.Invalid("Number of keys can't be negative")
	default:
		return input{words[1 : 1+n], words[1+n:]}, nil
	}
}

// stringList does not copy the words, since nothing changes a call's arguments while it runs.
func stringList(m *sandbox.Machine, words [][]byte) *lua.LTable {
	list := m.NewList(len(words))
	for i, word := range words {
		m.Charge(len(word))
		m.PutItem(list, i+1, lua.LString(unsafe.String(unsafe.SliceData(word), len(word))))
	}
	return list
}

func eval(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	in, err := readInput(args[1:])
	if err != nil {
		return nil, err
	}
	script, err := compile(tx, args[0], false)
	if err != nil {
		return nil, err
	}
	if tx.Call.Row.Writes {
		remember(tx, script.sha, args[0], false) // with no room it still runs, and EVALSHA says NOSCRIPT
	}
	return runScript(tx, script, in)
}

func evalSHA(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args[0]) != shaBytes {
		return nil, errNoScript
	}
	in, err := readInput(args[1:])
	if err != nil {
		return nil, err
	}
	record, ok := scripts.Get(tx, strings.ToLower(string(args[0])))
	if !ok {
		return nil, errNoScript
	}
	script, err := compile(tx, tx.Value(record), false)
	if err != nil {
		return nil, err
	}
	return runScript(tx, script, in)
}

func runScript(tx *op.Tx, script *compiled, in input) (reply.Reply, error) {
	if script.hasShebang && !script.noWrites && !tx.Call.Row.Writes {
		return nil, errWriteFlag
	}
	r := newRun(tx, script.sha, script.noWrites)
	return r.execute(func(m *sandbox.Machine) lua.LValue {
		m.SetInput(stringList(m, in.keys), stringList(m, in.args))
		return m.Apply(m.Function(script.program))
	})
}

func scriptLoad(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	script, err := compile(tx, args[0], false)
	if err != nil {
		return nil, err
	}
	if !remember(tx, script.sha, args[0], true) {
		return nil, op.TooLarge("SCRIPT LOAD keeps at most %d scripts and %d MiB; a steward can make room with SCRIPT FLUSH", maxScripts, maxScriptBytes>>20)
	}
	return reply.Text(script.sha), nil
}

func scriptExists(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	found := make(reply.Array, len(args))
	for i, sha := range args {
		_, ok := scripts.Get(tx, strings.ToLower(string(sha[:min(len(sha), shaBytes+1)])))
		found[i] = reply.Flag(ok)
	}
	return found, nil
}

func scriptFlush(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := checkFlush(tx, args); err != nil {
		return nil, err
	}
	empty(tx, scripts, evictable, scriptUsage)
	return reply.OK, nil
}
