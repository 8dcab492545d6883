// Package config is CONFIG and SLOWLOG.
package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/info"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

const adminFlags = "admin noscript loading stale"

// Rows are the commands.
var Rows = slices.Concat(slowLogRows, command.Family("server", []command.Def{
	{Name: "config|get", Arity: -3, Flags: adminFlags, Here: true, Run: get, Help: "Return the settings whose names match patterns."},
	{Name: "config|rewrite", Arity: 2, Flags: adminFlags, Unconfirmed: true, Run: rewrite, Help: "Refused: there is no file of settings to rewrite."},
	{Name: "config|resetstat", Arity: 2, Flags: adminFlags, Tier: tiers.Steward, Here: true, Run: resetStat, Help: "Zero this member's counts in INFO."},
	command.HelpFor("config"),
}), []*op.Row{{
	Spec:   op.Spec{Name: "config|set", Tier: tiers.Observer, Help: "Set notify-keyspace-events, for the whole cluster. A change needs a steward, or a caller with no token."},
	Syntax: &redisproto.Syntax{Group: "server", Arity: -4, Flags: adminFlags},
	Writes: true, Run: set,
}})

const (
	notifyEvents = "notify-keyspace-events"
	maxPatterns  = 1000
)

// setting is one of Redis's, with the value that describes Folkmoot.
type setting struct {
	value string
	// instead says why it cannot be set, or how it can.
	instead string
}

func settings(tx *op.Tx) map[string]setting {
	const (
		durable = "every write is synced to the log on a majority before it is answered, and nothing turns that off"
		kept    = "Folkmoot keeps values on disk and never evicts; --cache-size bounds those held in memory"
		fixed   = "it is fixed"
	)
	m, timeout := tx.Member(), 0
	if m.Hipaa.Load() {
		timeout = int(op.HipaaIdle.Seconds())
	}
	return map[string]setting{
		notifyEvents:              {value: keyspace.CurrentNotifying(tx).String()},
		"save":                    {"", durable},
		"appendonly":              {"yes", durable},
		"appendfsync":             {"always", durable},
		"maxmemory":               {"0", kept},
		"maxmemory-policy":        {"noeviction", kept},
		"databases":               {strconv.Itoa(redisproto.Databases), fixed},
		"cluster-enabled":         {"no", "any member takes any command, so clients need no cluster mode"},
		"timeout":                 {strconv.Itoa(timeout), "idle connections are closed only under the hipaa profile"},
		"port":                    {strconv.FormatInt(redisproto.ClientCounts.Of(m).Port.Load(), 10), "restart the member with --redis-addr"},
		"maxclients":              {strconv.Itoa(m.Limits.Connections), "restart the member with --max-connections"},
		"proto-max-bulk-len":      {strconv.Itoa(m.Limits.ValueBytes), "restart each member with --max-value-size"},
		"slowlog-log-slower-than": {strconv.FormatInt(slowCall.Microseconds(), 10), fixed},
		"slowlog-max-len":         {strconv.Itoa(slowCallsKept), fixed},
	}
}

func get(tx *op.Tx, patterns [][]byte) (reply.Reply, error) {
	if len(patterns) > maxPatterns {
		return nil, op.TooLarge("give at most %d patterns; * matches every setting", maxPatterns)
	}
	all, found := settings(tx), reply.Map{}
	for _, text := range patterns {
		pattern, err := redisproto.CompileGlob(strings.ToLower(string(text)))
		if err != nil {
			return nil, op.TooLarge("%v", err)
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if !pattern.Match(name) {
				continue
			}
			shown := name
			if strings.EqualFold(name, string(text)) { // a client looks for the name as it spelt it
				shown = string(text)
			}
			found = append(found, reply.Text(shown), reply.Text(all[name].value))
			delete(all, name)
		}
	}
	return found, nil
}

func set(tx *op.Tx) (reply.Reply, error) {
	args := tx.Call.Args
	if len(args)%2 != 0 {
		return nil, command.ErrSyntax
	}
	for i := 0; i < len(args); i += 2 {
		name := command.Option(args[i])
		failed := func(why any) error {
			return op.Invalid("CONFIG SET failed (possibly related to argument '%s') - %v", name, why)
		}
		switch s, known := settings(tx)[name]; {
		case !known:
			return nil, op.Invalid("Unknown option or number of arguments for CONFIG SET - '%.128s'. Only %s can be set here; see `folkmoot serve --help` and policy.set", args[i], notifyEvents)
		case name != notifyEvents:
			return nil, failed(s.instead)
		case i > 0:
			return nil, failed("duplicate parameter")
		}
		notifying, err := keyspace.ParseNotifying(string(args[i+1]))
		if err != nil {
			return nil, failed(err)
		}
		if err := setNotifying(tx, notifying); err != nil {
			return nil, err
		}
	}
	return reply.OK, nil
}

// setNotifying lets anyone set the value that is in force, as some frameworks do whenever they start.
func setNotifying(tx *op.Tx, notifying keyspace.Notifying) error {
	if notifying == keyspace.CurrentNotifying(tx) {
		return nil
	}
	tx.About("setting", notifyEvents)
	if err := command.StewardOrDefault(tx); err != nil {
		return err
	}
	if err := (tiers.Need{Tier: tiers.Contributor}).Check(tx.Caller.Subject, tx.Call.Row.Name); err != nil {
		return op.Denied("%v", err)
	}
	notifying.Store(tx)
	return nil
}

func rewrite(*op.Tx, [][]byte) (reply.Reply, error) {
	return nil, op.Invalid("The server is running without a config file. CONFIG SET is already durable; other settings are flags of `folkmoot serve`")
}

func resetStat(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	clients := redisproto.ClientCounts.Of(tx.Member())
	clients.Accepted.Store(0)
	clients.Rejected.Store(0)
	clients.Commands.Store(0)
	redisproto.StatsOf(tx.Member()).Reset()
	info.ResetPeak()
	return reply.OK, nil
}
