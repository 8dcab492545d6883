package redis

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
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
})

func del(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db, deleted := keyspace.Selected(tx), reply.Int(0)
	for _, name := range args {
		key, err := db.Overwrite(name)
		if err != nil {
			return nil, err
		}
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
		key, err := db.Read(name, keyspace.Any)
		if err != nil {
			return nil, err
		}
		found += reply.Flag(key.Exists())
	}
	return found, nil
}

func typeOf(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key, err := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	return reply.Status(key.Type().String()), err
}

func rename(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	source, target, err := openRename(tx, args)
	if err != nil {
		return nil, err
	}
	return reply.OK, source.Rename("rename_from", "rename_to", &target)
}

func renameNX(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	source, target, err := openRename(tx, args)
	if err != nil || target.Exists() {
		return reply.Int(0), err
	}
	return reply.Int(1), source.Rename("rename_from", "rename_to", &target)
}

func openRename(tx *op.Tx, args [][]byte) (source, target keyspace.Key, err error) {
	db := keyspace.Selected(tx)
	if source, err = db.Write(args[0], keyspace.Any); err != nil {
		return source, target, err
	}
	if !source.Exists() {
		return source, target, command.ErrNoSuchKey
	}
	target, err = db.Overwrite(args[1])
	return source, target, err
}

func randomKey(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	if key, ok := keyspace.Selected(tx).Random(); ok {
		return reply.Text(key.Name()), nil
	}
	return reply.Null{}, nil
}
