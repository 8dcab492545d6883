// Package info is the INFO command.
package info

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/pubsub"
	"folkmoot/node/internal/redis/tracking"
	"folkmoot/node/internal/redisproto"
)

// field is one line of INFO. What Folkmoot does not measure is left out, never made up.
type field struct {
	name  string
	value any
}

var sections = []struct {
	title  string
	fields func(*op.Tx) []field
}{
	{"Server", serverInfo},
	{"Clients", clientsInfo},
	{"Memory", memoryInfo},
	{"Persistence", always(field{"loading", 0})},
	{"Stats", statsInfo},
	{"Replication", always(field{"role", "master"})}, // every member takes writes
	{"CPU", cpuInfo},
	{"Commandstats", commandInfo},
	{"Errorstats", errorInfo},
	{"Cluster", always(field{"cluster_enabled", 0})},
	{"Keyspace", keyspaceInfo},
}

// Run answers with the sections that are named. Commandstats is long, so as in Redis it is not among the default ones.
func Run(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) == 0 {
		args = [][]byte{[]byte("default")}
	}
	var texts []string
	for _, section := range sections {
		names := []string{strings.ToLower(section.title), "all", "everything"}
		if section.title != "Commandstats" {
			names = append(names, "default")
		}
		if !slices.ContainsFunc(args, func(word []byte) bool { return slices.Contains(names, command.Option(word)) }) {
			continue
		}
		text := []byte("# " + section.title + "\r\n")
		for _, f := range section.fields(tx) {
			text = fmt.Appendf(text, "%s:%v\r\n", f.name, f.value)
		}
		texts = append(texts, string(text))
	}
	return reply.Verbatim(strings.Join(texts, "\r\n")), nil
}

func always(fields ...field) func(*op.Tx) []field {
	return func(*op.Tx) []field { return fields }
}

func serverInfo(tx *op.Tx) []field {
	m := tx.Member()
	uptime := max(tx.Time().Sub(m.Started), 0)
	return []field{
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

func clientsInfo(tx *op.Tx) []field {
	clients := redisproto.ClientCounts.Of(tx.Member())
	return []field{
		{"connected_clients", clients.Connected.Load()},
		{"maxclients", tx.Member().Limits.Connections},
		{"blocked_clients", clients.Waiting.Load()},
		{"tracking_clients", clients.Tracking.Load()},
		{"pubsub_clients", clients.Subscribed.Load()},
	}
}

func statsInfo(tx *op.Tx) []field {
	clients, listened := redisproto.ClientCounts.Of(tx.Member()), pubsub.Census(tx.Member())
	tracked := tracking.Census(tx.Member())
	var errorReplies int64
	for _, count := range redisproto.StatsOf(tx.Member()).Errors() {
		errorReplies += count
	}
	return []field{
		{"total_connections_received", clients.Accepted.Load()},
		{"total_commands_processed", clients.Commands.Load()},
		{"rejected_connections", clients.Rejected.Load()},
		{"evicted_keys", 0},
		{"pubsub_channels", listened.Channels},
		{"pubsub_patterns", listened.Patterns},
		{"pubsubshard_channels", listened.Shards},
		{"tracking_total_items", tracked.Items},
		{"tracking_total_prefixes", tracked.Prefixes},
		{"total_error_replies", errorReplies},
	}
}

func commandInfo(tx *op.Tx) (fields []field) {
	stats := redisproto.StatsOf(tx.Member())
	for _, row := range tx.Member().Catalog.Rows {
		c := stats.Command(row)
		calls, rejected, nanos := c.Calls.Load(), c.Rejected.Load(), c.Nanos.Load()
		if calls+rejected > 0 {
			fields = append(fields, field{"cmdstat_" + row.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				calls, nanos/1000, float64(nanos)/1000/float64(max(calls, 1)), rejected, c.Failed.Load())})
		}
	}
	return fields
}

func errorInfo(tx *op.Tx) (fields []field) {
	for code, count := range redisproto.StatsOf(tx.Member()).Errors() {
		fields = append(fields, field{"errorstat_" + code, fmt.Sprintf("count=%d", count)})
	}
	return fields
}

func keyspaceInfo(tx *op.Tx) (fields []field) {
	for number, db := range keyspace.TakeCensus(tx) {
		if db.Keys > 0 {
			fields = append(fields, field{"db" + strconv.Itoa(number), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d", db.Keys, db.Expiring, db.MeanTTLMillis)})
		}
	}
	return fields
}
