package resp

import (
	"maps"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

var commandRows = []*op.Row{
	declare("server", "command", -1, "loading stale", "Describe every command.", commandInfo),
	declare("server", "command|info", -2, "loading stale", "Describe the commands named, or all.", commandInfo),
	declare("server", "command|docs", -2, "loading stale", "Summarize the commands named, or all.", commandDocs),
	declare("server", "command|count", 2, "loading stale", "Count the commands.", commandCount),
	declare("server", "command|list", -2, "loading stale", "List the names of commands.", commandList),
	declare("server", "command|getkeys", -3, "loading stale", "Return the keys that a command names.", commandGetKeys),
	declare("server", "command|getkeysandflags", -3, "loading stale", "Return the keys that a command names, and whether it may change them.", commandGetKeysAndFlags),
	declare("server", "command|help", 2, "loading stale", "List the subcommands of COMMAND.", redisproto.Help),
}

// maxDescribed bounds the names in one request, since each answer is far longer than its name.
const maxDescribed = 10_000

// entry is a row as Redis would list it.
type entry struct {
	redisproto.Syntax
	name, help  string
	subcommands []*entry
}

// entries returns every row by name, and the containers of subcommands, which need no row.
func entries(catalog *op.Catalog) map[string]*entry {
	all := map[string]*entry{}
	for _, row := range catalog.Rows { // in order, so a container's own row comes first
		e := &entry{name: row.Name, help: row.Help, Syntax: redisTerms(row)}
		all[row.Name] = e
		if name, _, ok := strings.Cut(row.Name, "|"); ok {
			if all[name] == nil {
				all[name] = &entry{name: name, help: "See " + strings.ToUpper(name) + " HELP.", Syntax: redisproto.Syntax{Group: e.Group, Arity: -2}}
			}
			all[name].subcommands = append(all[name].subcommands, e)
		}
	}
	return all
}

func redisTerms(row *op.Row) redisproto.Syntax {
	if row.Syntax != nil {
		return *redisproto.SyntaxOf(row)
	}
	native := redisproto.Syntax{Group: "folkmoot", Arity: -1, Flags: "readonly"}
	if row.Writes {
		native.Flags = "write"
	}
	if row.Waits {
		native.Flags += " blocking"
	}
	return native
}

// named returns an entry, or nil, for each name. With no names it returns all but subcommands.
func named(tx *op.Tx, names [][]byte) (found []*entry, err error) {
	if len(names) > maxDescribed {
		return nil, op.TooLarge("name at most %d commands, or none to hear of all", maxDescribed)
	}
	all := entries(tx.Member().Catalog)
	for _, name := range names {
		found = append(found, all[strings.ToLower(string(name))])
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if len(names) == 0 && !strings.Contains(name, "|") {
			found = append(found, all[name])
		}
	}
	return found, nil
}

func commandCount(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	all, err := named(tx, nil)
	return reply.Int(len(all)), err
}

func commandInfo(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	found, err := named(tx, args)
	return infos(found), err
}

func infos(entries []*entry) reply.Array {
	items := make(reply.Array, len(entries))
	for i, e := range entries {
		if e == nil {
			items[i] = reply.Null{}
			continue
		}
		var subcommands reply.Reply = reply.Set{} // as Redis has it, though any others are an array
		if e.subcommands != nil {
			subcommands = infos(e.subcommands)
		}
		items[i] = reply.Array{
			reply.Text(e.name), reply.Int(e.Arity), statuses(strings.Fields(e.Flags)...),
			reply.Int(e.FirstKey), reply.Int(e.LastKey), reply.Int(e.KeyStep),
			statuses(e.categories()...), reply.Set{}, e.keySpecs(), subcommands,
		}
	}
	return items
}

func statuses(words ...string) (set reply.Set) {
	for _, word := range words {
		set = append(set, reply.Status(word))
	}
	return set
}

// categories are Redis's ACL categories, which here only describe: tiers decide.
func (e *entry) categories() (all []string) {
	for _, category := range []struct {
		name  string
		holds bool
	}{
		{"keyspace", e.Group == "generic"},
		{"read", e.HasFlag("readonly")},
		{"write", e.HasFlag("write")},
		{strings.ReplaceAll(e.Group, "-", ""), e.Group != "generic" && e.Group != "server"},
		{"admin", e.HasFlag("admin")},
		{"fast", e.HasFlag("fast")},
		{"slow", !e.HasFlag("fast")},
		{"blocking", e.HasFlag("blocking")},
	} {
		if category.holds {
			all = append(all, "@"+category.name)
		}
	}
	return all
}

func (e *entry) keySpecs() reply.Set {
	spec := func(kind string, fields ...reply.Reply) reply.Map {
		return reply.Map{reply.Text("type"), reply.Text(kind), reply.Text("spec"), reply.Map(fields)}
	}
	begin, find := spec("unknown"), spec("unknown")
	switch {
	case e.FindKeys != nil:
	case e.FirstKey == 0:
		return nil
	default:
		last := e.LastKey
		if last > 0 {
			last -= e.FirstKey
		}
		begin = spec("index", reply.Text("index"), reply.Int(e.FirstKey))
		find = spec("range", reply.Text("lastkey"), reply.Int(last), reply.Text("keystep"), reply.Int(e.KeyStep), reply.Text("limit"), reply.Int(0))
	}
	return reply.Set{reply.Map{reply.Text("flags"), keyFlags(&e.Syntax), reply.Text("begin_search"), begin, reply.Text("find_keys"), find}}
}

// keyFlags are the most that a command may do to any of its keys.
func keyFlags(terms *redisproto.Syntax) reply.Set {
	if terms.HasFlag("readonly") || terms.Group == "transactions" {
		return statuses("RO", "access")
	}
	return statuses("RW", "access", "update")
}

func commandDocs(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	found, err := named(tx, args)
	return docs(found), err
}

func docs(entries []*entry) (all reply.Map) {
	for _, e := range entries {
		if e == nil {
			continue
		}
		doc := reply.Map(reply.Texts("summary", e.help, "group", e.Group))
		if e.subcommands != nil {
			doc = append(doc, reply.Text("subcommands"), docs(e.subcommands))
		}
		all = append(all, reply.Text(e.name), doc)
	}
	return all
}

func commandList(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	keep, err := listFilter(args)
	if err != nil {
		return nil, err
	}
	all := entries(tx.Member().Catalog)
	maps.DeleteFunc(all, func(_ string, e *entry) bool { return !keep(e) })
	return reply.Texts(slices.Sorted(maps.Keys(all))...), nil
}

func listFilter(args [][]byte) (func(*entry) bool, error) {
	switch {
	case len(args) == 0:
		return func(*entry) bool { return true }, nil
	case len(args) != 3 || !is(args[0], "filterby"):
	case is(args[1], "module"):
		return func(*entry) bool { return false }, nil
	case is(args[1], "aclcat"):
		category := "@" + strings.ToLower(string(args[2]))
		return func(e *entry) bool { return slices.Contains(e.categories(), category) }, nil
	case is(args[1], "pattern"):
		pattern, err := redisproto.CompileGlob(strings.ToLower(string(args[2])))
		if err != nil {
			return nil, op.TooLarge("%v", err)
		}
		return func(e *entry) bool { return pattern.Match(e.name) }, nil
	}
	return nil, op.Invalid("syntax error")
}

func commandGetKeys(tx *op.Tx, words [][]byte) (reply.Reply, error) {
	return describeKeys(tx, words, func(_ *op.Row, key reply.Bulk) reply.Reply { return key })
}

func commandGetKeysAndFlags(tx *op.Tx, words [][]byte) (reply.Reply, error) {
	return describeKeys(tx, words, func(row *op.Row, key reply.Bulk) reply.Reply {
		return reply.Array{key, keyFlags(redisproto.SyntaxOf(row))}
	})
}

func describeKeys(tx *op.Tx, words [][]byte, describe func(*op.Row, reply.Bulk) reply.Reply) (reply.Reply, error) {
	catalog := tx.Member().Catalog
	row, args, err := redisproto.Resolve(catalog, words)
	if err != nil {
		if entries(catalog)[strings.ToLower(string(words[0]))] == nil {
			return nil, op.Invalid("Invalid command specified")
		}
		return nil, op.Invalid("Invalid number of arguments specified for command")
	}
	var keys reply.Array
	for _, key := range (&op.Call{Row: row, Args: args}).Keys() {
		keys = append(keys, describe(row, key))
	}
	switch syntax := redisproto.SyntaxOf(row); {
	case keys != nil || syntax != nil && syntax.HasFlag("no_mandatory_keys"):
		return keys, nil
	case syntax != nil && syntax.FindKeys != nil:
		return nil, op.Invalid("Invalid arguments specified for command")
	}
	return nil, op.Invalid("The command has no key arguments")
}
