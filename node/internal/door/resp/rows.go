package resp

import (
	"maps"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// Feature is the commands that concern a connection or the table itself.
var Feature = op.Feature{Rows: slices.Concat(slices.Collect(maps.Keys(actions)), connectionRows, modeRows, commandRows)}

// action is the connection's part of a command. It runs once the path has allowed the row.
type action func(c *conn, args [][]byte) (reply.Reply, error)

const (
	beforeSignIn = "noscript loading stale fast no_auth allow_busy"
	clientFlags  = "noscript loading stale"
)

var actions = map[*op.Row]action{
	gate("auth", -2, beforeSignIn, "Sign in with a token."):                                 (*conn).auth,
	gate("hello", -1, beforeSignIn, "Choose the protocol's version, and perhaps sign in."):  (*conn).hello,
	gate("quit", -1, beforeSignIn, "Close the connection."):                                 (*conn).quit,
	gate("reset", 1, beforeSignIn, "Sign out, and make the connection as it was when new."): (*conn).reset,
	selectRow:   (*conn).selectDB,
	readOnlyRow: allowStale(true),
	gate("readwrite", 1, "loading stale fast", "Undo READONLY."): allowStale(false),

	discardRow: (*conn).discard,
	unwatchRow: (*conn).unwatchKeys,

	setNameRow: (*conn).setName,
	gate("client|getname", 2, clientFlags, "Return the connection's name."):              (*conn).getName,
	gate("client|id", 2, clientFlags, "Return the connection's number on this member."):  (*conn).clientID,
	gate("client|setinfo", 4, clientFlags, "Note the client library's name or version."): (*conn).setInfo,
	gate("client|info", 2, clientFlags, "Describe the connection."):                      (*conn).clientInfo,

	gate("client|reply", 3, clientFlags, "Turn replies on or off, or skip the next."):                              (*conn).clientReply,
	gate("client|no-evict", 3, "admin "+clientFlags, "Set a flag that changes nothing: no connection is evicted."): (*conn).setNoEvict,
	gate("client|no-touch", 3, clientFlags, "Set a flag that changes nothing: no time of access is kept."):         (*conn).setNoTouch,

	gate("client|tracking", -3, clientFlags, "Turn invalidations for a client-side cache on or off."):              (*conn).clientTracking,
	gate("client|trackinginfo", 2, clientFlags, "Describe the connection's tracking."):                             (*conn).trackingInfo,
	gate("client|getredir", 2, clientFlags, "Return the id of the connection that gets this one's invalidations."): (*conn).getRedir,
	cachingRow: (*conn).clientCaching,

	gate("client|list", -2, "admin "+clientFlags, "List your connections to this member. A steward sees everyone's."):     (*conn).clientList,
	gate("client|kill", -3, "admin "+clientFlags, "Close connections to this member. Another identity's need a steward."): (*conn).clientKill,
	gate("client|unblock", -3, "admin "+clientFlags, "End a connection's wait. Another identity's needs a steward."):      (*conn).clientUnblock,
}

// steps are the commands that the door sends down the path in a way of their own.
var steps = map[string]func(c *conn, row *op.Row, args [][]byte){
	"multi": (*conn).multi, redisproto.RowExec: (*conn).exec, redisproto.RowWatch: (*conn).watch,
	cachingRow.Name: (*conn).caching,
}

var (
	// neverQueued run at once, even after MULTI.
	neverQueued = setOf("multi", redisproto.RowExec, "discard", redisproto.RowWatch, "quit", "reset")
	// outsideTransactions would change who is calling, how replies look or what is tracked, part way through EXEC.
	outsideTransactions = setOf("auth", "hello", "client|reply", "client|tracking")
)

func setOf(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

var (
	selectRow  = gate("select", 2, "loading stale fast", "Choose one of the 16 databases.")
	setNameRow = gate("client|setname", 3, clientFlags, "Name the connection.")
	pingRow    = declare("connection", "ping", -1, "fast", "Answer PONG, or with the message given.", ping)

	connectionRows = []*op.Row{
		pingRow,
		multiRow, caughtUpRow, seesAllRow, othersRow,
		declare("connection", "echo", 2, "loading stale fast", "Answer with the message given.", echo),
		declare("connection", "client|help", 2, "loading stale", "List the subcommands of CLIENT.", redisproto.Help),
	}
)

// declare makes a row that any member answers alone.
func declare(group, name string, arity int, flags, help string, run redisproto.Handler) *op.Row {
	redis := redisproto.Syntax{Group: group, Arity: arity, Flags: flags}
	spec := op.Spec{Name: name, Help: help, Tier: tiers.Observer, Unconfirmed: true}
	if redis.HasFlag("no_auth") {
		spec.Tier = tiers.None
	}
	return redisproto.Command(spec, redis, run)
}

// gate makes the row of an action, for the path to authorize and audit.
func gate(name string, arity int, flags, help string) *op.Row {
	return declare("connection", name, arity, flags, help, allow)
}

func allow(*op.Tx, [][]byte) (reply.Reply, error) { return reply.OK, nil }

func ping(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	switch len(args) {
	case 0:
		tx.Routine()
		return reply.Status("PONG"), nil
	case 1:
		return echo(tx, args)
	}
	return nil, redisproto.WrongArity("ping")
}

func echo(_ *op.Tx, args [][]byte) (reply.Reply, error) { return reply.Bulk(args[0]), nil }
