package scripting

import (
	"slices"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/scripting/sandbox"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

const engineName = reply.Text("LUA")

var errNoFunction = op.Invalid("Function not found")

func fcall(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	name := string(args[0][:min(len(args[0]), op.MaxNameBytes+1)])
	home, ok := byFunction.Lookup(tx, strings.ToLower(name))
	if !ok {
		return nil, errNoFunction
	}
	if _, err := command.Int(args[1]); err != nil {
		return nil, op.Invalid("Bad number of keys provided")
	}
	in, err := readInput(args[1:])
	if err != nil {
		return nil, err
	}
	code, err := compile(tx, codeOf(tx, home), true)
	if err != nil {
		return nil, err
	}
	r := newRun(tx, name, false)
	return r.execute(func(m *sandbox.Machine) lua.LValue {
		found := r.load(m, m.Function(code.program))
		i := slices.IndexFunc(found.functions, func(f function) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			m.Stop(errNoFunction)
		}
		if r.readOnly = slices.Contains(found.functions[i].Flags, noWritesFlag); !r.readOnly && !tx.Call.Row.Writes {
			m.Stop(errWriteFlag)
		}
		return m.Apply(found.callbacks[strings.ToLower(name)], stringList(m, in.keys), stringList(m, in.args))
	})
}

func functionLoad(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	options, source := args[:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if command.Option(option) != "replace" {
			return nil, op.Invalid("Unknown option given: %.128s", option)
		}
	}
	name, err := install(tx, source, len(options) > 0)
	if name != "" {
		tx.About("library", name)
	}
	return reply.Text(name), err
}

func functionDelete(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	tx.About("library", string(args[0]))
	return reply.OK, uninstall(tx, string(args[0]))
}

func functionFlush(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := checkFlush(tx, args); err != nil {
		return nil, err
	}
	tx.About("library", "*")
	for name := range libraries.Keys(tx, table.All) {
		removeLibrary(tx, name)
	}
	return reply.OK, nil
}

func functionList(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	withCode, pattern := false, []byte(nil)
	for ; len(args) > 0; args = args[1:] {
		switch option := command.Option(args[0]); {
		case option == "withcode" && !withCode:
			withCode = true
		case option != "libraryname" || pattern != nil:
			return nil, op.Invalid("Unknown argument %.128s", args[0])
		case len(args) == 1:
			return nil, op.Invalid("library name argument was not given")
		default:
			args, pattern = args[1:], append([]byte{}, args[1]...)
		}
	}
	if pattern == nil {
		pattern = []byte("*")
	}
	wanted, err := redisproto.CompileGlob(strings.ToLower(string(pattern)))
	if err != nil {
		return nil, op.TooLarge("%v", err)
	}
	list := reply.Array{}
	for name, l := range libraries.Scan(tx, table.All) {
		if !wanted.Match(strings.ToLower(name)) {
			continue
		}
		entry := reply.Map{reply.Text("library_name"), reply.Text(name), reply.Text("engine"), engineName, reply.Text("functions"), l.describe()}
		if withCode {
			entry = append(entry, reply.Text("library_code"), reply.Bulk(codeOf(tx, name)))
		}
		list = append(list, entry)
	}
	return list, nil
}

func (l library) describe() (functions reply.Array) {
	for _, f := range l.Functions {
		description, flags := reply.Reply(reply.Null{}), reply.Set{}
		if f.Description != nil {
			description = reply.Text(*f.Description)
		}
		for _, flag := range f.Flags {
			flags = append(flags, reply.Status(flag))
		}
		functions = append(functions, reply.Map{reply.Text("name"), reply.Text(f.Name), reply.Text("description"), description, reply.Text("flags"), flags})
	}
	return functions
}

func functionStats(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	var running reply.Reply = reply.Null{}
	eachRun(tx, true, func(r *run) {
		words := reply.Texts(strings.Split(r.tx.Call.Row.Name, "|")...)
		for _, arg := range r.tx.Call.Args {
			words = append(words, reply.Bulk(arg))
		}
		running = reply.Map{
			reply.Text("name"), reply.Text(r.name), reply.Text("command"), words,
			reply.Text("duration_ms"), reply.Int(time.Since(r.started).Milliseconds()),
		}
	})
	counts := reply.Map{
		reply.Text("libraries_count"), reply.Int(libraries.Count(tx, table.All)),
		reply.Text("functions_count"), reply.Int(byFunction.Count(tx, table.All)),
	}
	return reply.Map{reply.Text("running_script"), running, reply.Text("engines"), reply.Map{engineName, counts}}, nil
}
