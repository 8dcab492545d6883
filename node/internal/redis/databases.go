package redis

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/ft"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

var databaseRows = command.Family("server", []command.Def{
	{Name: "flushdb", Arity: -1, Flags: "write", Run: flushDB, Help: "Delete every key of the database, as a steward or a caller with no token."},
	{Name: "flushall", Arity: -1, Flags: "write", Run: flushAll, Help: "Delete every key of every database, as a steward or a caller with no token."},
	{Name: "swapdb", Arity: 3, Flags: "write fast", Run: swapDB, Help: "Exchange the keys of two databases, as a steward or a caller with no token."},
})

func flushDB(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return flush(tx, args, tx.Call.DB, tx.Call.DB+1)
}

func flushAll(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return flush(tx, args, 0, redisproto.Databases)
}

func flush(tx *op.Tx, args [][]byte, first, end int) (reply.Reply, error) {
	if err := command.StewardOrDefault(tx); err != nil {
		return nil, err
	}
	if len(args) > 1 || len(args) == 1 && command.Option(args[0]) != "sync" && command.Option(args[0]) != "async" {
		return nil, command.ErrSyntax
	}
	for number := first; number < end; number++ {
		if err := keyspace.Numbered(tx, number).Flush(); err != nil {
			return nil, err
		}
		ft.DropWithDatabase(tx, number)
	}
	return reply.OK, nil
}

func swapDB(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := command.StewardOrDefault(tx); err != nil {
		return nil, err
	}
	for i, which := range []string{"first", "second"} {
		if n, err := command.Int(args[i]); err != nil || n != int64(int32(n)) {
			return nil, op.Invalid("invalid %s DB index", which)
		}
	}
	first, err := database(tx, args[0])
	if err != nil {
		return nil, err
	}
	second, err := database(tx, args[1])
	if err != nil {
		return nil, err
	}
	return reply.OK, first.Swap(second)
}

func database(tx *op.Tx, word []byte) (keyspace.DB, error) {
	n, err := command.Int(word)
	if err != nil {
		return keyspace.DB{}, err
	}
	number, err := redisproto.Database(n)
	if err != nil {
		return keyspace.DB{}, err
	}
	return keyspace.Numbered(tx, number), nil
}
