package config

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/tiers"
)

var slowLogRows = command.Family("server", []command.Def{
	{Name: "slowlog|get", Arity: -2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowGet, Help: "List the commands that ran slowly on this member, without their arguments."},
	{Name: "slowlog|len", Arity: 2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowLen, Help: "Count the entries of this member's slow log."},
	{Name: "slowlog|reset", Arity: 2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowReset, Help: "Empty this member's slow log."},
	command.HelpFor("slowlog"),
})

// A member remembers the last slowCallsKept handlers that ran for slowCall or longer.
const (
	slowCall      = 10 * time.Millisecond
	slowCallsKept = 128
)

// slowLog has a member's slow runs as SLOWLOG GET shows them, newest first.
type slowLog struct {
	sync.Mutex
	nextID  int64
	entries reply.Array // replaced and never modified, so a reply may share it
}

var slowLogs op.PerMember[slowLog]

// NoteIfSlow logs a handler's run if it was slow. It keeps no argument, since those may be private.
// A handler sees no connection, so the entry has no address, and the caller's identity for a client's name.
func NoteIfSlow(tx *op.Tx, took time.Duration) {
	if took < slowCall || tx.Call.Row.Internal {
		return
	}
	words := strings.Split(cmp.Or(tx.Trace.Op, tx.Call.Row.Name), "|")
	log := slowLogs.Of(tx.Member())
	log.Lock()
	defer log.Unlock()
	entry := reply.Array{
		reply.Int(log.nextID), reply.Int(tx.Time().Unix()), reply.Int(took.Microseconds()),
		reply.Texts(words...), reply.Text(""), reply.Text(tx.Caller.Name),
	}
	log.nextID++
	log.entries = append(reply.Array{entry}, log.entries[:min(len(log.entries), slowCallsKept-1)]...)
}

func slowEntries(tx *op.Tx) reply.Array {
	log := slowLogs.Of(tx.Member())
	log.Lock()
	defer log.Unlock()
	return log.entries
}

func slowGet(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count := int64(10)
	if len(args) > 1 {
		return nil, op.Invalid("unknown subcommand or wrong number of arguments for 'GET'. Try SLOWLOG HELP.")
	} else if len(args) == 1 {
		var err error
		if count, err = command.Int(args[0]); err != nil || count < -1 {
			return nil, op.Invalid("count should be greater than or equal to -1")
		}
	}
	entries := slowEntries(tx)
	if count >= 0 && count < int64(len(entries)) {
		entries = entries[:count]
	}
	return entries, nil
}

func slowLen(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	return reply.Int(len(slowEntries(tx))), nil
}

func slowReset(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	log := slowLogs.Of(tx.Member())
	log.Lock()
	defer log.Unlock()
	log.entries = nil
	return reply.OK, nil
}
