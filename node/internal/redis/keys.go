package redis

import (
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/keyspace"
)

var keyRows = command.Family("generic", []command.Def{
	{Name: "del", Arity: -2, Flags: "write", Keys: command.AllKeys, Run: del, Help: "Delete keys."},
	{Name: "unlink", Arity: -2, Flags: "write fast", Keys: command.AllKeys, Run: del, Help: "Delete keys, as DEL does."},
	{Name: "exists", Arity: -2, Flags: "readonly fast", Keys: command.AllKeys, Run: exists, Help: "Count those of the keys that exist."},
	{Name: "touch", Arity: -2, Flags: "readonly fast", Keys: command.AllKeys, Run: exists, Help: "Count those of the keys that exist, as EXISTS does."},
	{Name: "type", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: typeOf, Help: "Return the type of a key's value."},
	{Name: "rename", Arity: 3, Flags: "write", Keys: command.TwoKeys, Run: rename, Help: "Give a key another name, replacing any key of that name."},
	{Name: "renamenx", Arity: 3, Flags: "write fast", Keys: command.TwoKeys, Run: renameNX, Help: "Give a key another name, if that name is free."},
	{Name: "randomkey", Arity: 1, Flags: "readonly", Run: randomKey, Help: "Return the name of a key chosen at random."},
	{Name: "keys", Arity: 2, Flags: "readonly", Run: matchingKeys, Help: "List the keys that match a pattern."},
	{Name: "scan", Arity: -2, Flags: "readonly", Here: true, Run: scan, Help: "List keys a few at a time."},
})

func del(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db, deleted := keyspace.Selected(tx), reply.Int(0)
	for _, name := range args {
		key := db.Overwrite(name)
		deleted += reply.Flag(key.Exists())
		if err := key.Delete("del"); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

func exists(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db, found := keyspace.Selected(tx), reply.Int(0)
	for _, name := range args {
		key := db.Read(name, keyspace.Any)
		found += reply.Flag(key.Exists())
	}
	return found, nil
}

func typeOf(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	return reply.Status(key.Type().String()), nil
}

func rename(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	_, err := renameKey(tx, args, true)
	return reply.OK, err
}

func renameNX(tx *op.Tx, args [][]byte) (reply.Reply, error) { return renameKey(tx, args, false) }

func renameKey(tx *op.Tx, args [][]byte, replace bool) (renamed reply.Int, err error) {
	db := keyspace.Selected(tx)
	source := db.Write(args[0], keyspace.Any)
	if !source.Exists() {
		return 0, command.ErrNoSuchKey
	}
	target := db.Overwrite(args[1])
	if target.Exists() && !replace {
		return 0, nil
	}
	return 1, source.Rename("rename_from", "rename_to", &target)
}

func randomKey(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	if key, ok := keyspace.Selected(tx).Random(); ok {
		return reply.Text(key.Listed()), nil
	}
	return reply.Null{}, nil
}

func matchingKeys(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	filter, err := cursor.NewFilter(args[0])
	if err != nil {
		return nil, err
	}
	var names reply.Array
	for key := range keyspace.Selected(tx).Keys(filter.Span) {
		if filter.Match(key.Name()) {
			names = append(names, reply.Text(key.Listed()))
		}
	}
	return names, nil
}

func scan(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := cursor.ParseRequest(args, keyspace.Any)
	if err != nil {
		return nil, err
	}
	var names reply.Array
	next := cursor.Page(tx, request, strconv.Itoa(tx.Call.DB), keyspace.Selected(tx).Keys, func(key keyspace.Key) string {
		if request.Match(key.Name()) && (request.Type == nil || strings.EqualFold(*request.Type, key.Type().String())) {
			names = append(names, reply.Text(key.Listed()))
		}
		return key.Name()
	})
	return next.Reply(names), nil
}
