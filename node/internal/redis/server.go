package redis

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/pubsub"
	"folkmoot/node/internal/redisproto"
)

var serverRows = command.Family("server", []command.Def{
	{Name: "dbsize", Arity: 1, Flags: "readonly fast", Run: dbSize, Help: "Count the keys of the selected database."},
	{Name: "time", Arity: 1, Flags: "loading stale fast", Unconfirmed: true, Run: serverTime, Help: "Return the Unix time, as seconds and microseconds."},
	{Name: "info", Arity: -1, Flags: "loading stale", Unconfirmed: true, Run: info, Help: "Describe this member."},
})

func dbSize(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	return reply.Int(keyspace.Selected(tx).Size()), nil
}

func serverTime(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	now := tx.Time()
	return reply.Texts(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000)), nil
}

// infoField is one line of INFO. What Folkmoot does not measure is left out, never made up.
type infoField struct {
	name  string
	value any
}

var infoSections = []struct {
	title  string
	fields func(*op.Tx) []infoField
}{
	{"Server", serverInfo},
	{"Clients", clientsInfo},
	{"Memory", memoryInfo},
	{"Persistence", always(infoField{"loading", 0})},
	{"Stats", statsInfo},
	{"Replication", always(infoField{"role", "master"})}, // every member takes writes
	{"Cluster", always(infoField{"cluster_enabled", 0})},
	{"Keyspace", keyspaceInfo},
}

func info(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var sections []string
	for _, section := range infoSections {
		names := []string{strings.ToLower(section.title), "default", "all", "everything"}
		if len(args) > 0 && !slices.ContainsFunc(args, func(word []byte) bool { return slices.Contains(names, command.Option(word)) }) {
			continue
		}
		text := []byte("# " + section.title + "\r\n")
		for _, field := range section.fields(tx) {
			text = fmt.Appendf(text, "%s:%v\r\n", field.name, field.value)
		}
		sections = append(sections, string(text))
	}
	return reply.Verbatim(strings.Join(sections, "\r\n")), nil
}

func always(fields ...infoField) func(*op.Tx) []infoField {
	return func(*op.Tx) []infoField { return fields }
}

func serverInfo(tx *op.Tx) []infoField {
	m := tx.Member()
	uptime := max(tx.Time().Sub(m.Started), 0)
	return []infoField{
		{"redis_version", redisproto.Version},
		{"folkmoot_version", m.Version},
		{"folkmoot_member", m.Name},
		{"redis_mode", "standalone"},
		{"os", runtime.GOOS + " " + runtime.GOARCH},
		{"arch_bits", strconv.IntSize},
		{"process_id", os.Getpid()},
		{"tcp_port", redisproto.ClientCounts.Of(m).Port.Load()},
		{"server_time_usec", tx.Time().UnixMicro()},
		{"uptime_in_seconds", int64(uptime / time.Second)},
		{"uptime_in_days", int64(uptime / (24 * time.Hour))},
	}
}

func clientsInfo(tx *op.Tx) []infoField {
	clients := redisproto.ClientCounts.Of(tx.Member())
	return []infoField{
		{"connected_clients", clients.Connected.Load()},
		{"maxclients", tx.Member().Limits.Connections},
		{"blocked_clients", clients.Waiting.Load()},
		{"pubsub_clients", clients.Subscribed.Load()},
	}
}

func memoryInfo(*op.Tx) []infoField {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	used := heap[0].Value.Uint64()
	return []infoField{
		{"used_memory", used},
		{"used_memory_human", fmt.Sprintf("%.2fM", float64(used)/(1<<20))},
		{"maxmemory", 0},
		{"maxmemory_policy", "noeviction"},
	}
}

func statsInfo(tx *op.Tx) []infoField {
	clients, listened := redisproto.ClientCounts.Of(tx.Member()), pubsub.Census(tx.Member())
	return []infoField{
		{"total_connections_received", clients.Accepted.Load()},
		{"total_commands_processed", clients.Commands.Load()},
		{"rejected_connections", clients.Rejected.Load()},
		{"evicted_keys", 0},
		{"pubsub_channels", listened.Channels},
		{"pubsub_patterns", listened.Patterns},
		{"pubsubshard_channels", listened.Shards},
	}
}

func keyspaceInfo(tx *op.Tx) (fields []infoField) {
	for number, db := range keyspace.TakeCensus(tx) {
		if db.Keys > 0 {
			fields = append(fields, infoField{"db" + strconv.Itoa(number), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d", db.Keys, db.Expiring, db.MeanTTLMillis)})
		}
	}
	return fields
}
