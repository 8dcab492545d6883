// Package redis is Redis's commands, a file for each family. A family declares
// its rows with package command, and reaches keys only through package keyspace.
package redis

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/admin"
	"folkmoot/node/internal/redis/bitmaps"
	"folkmoot/node/internal/redis/config"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/ft"
	"folkmoot/node/internal/redis/ft/aggregate"
	"folkmoot/node/internal/redis/geo"
	"folkmoot/node/internal/redis/hashes"
	"folkmoot/node/internal/redis/hyperloglog"
	"folkmoot/node/internal/redis/jsonkeys"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/lists"
	"folkmoot/node/internal/redis/pubsub"
	"folkmoot/node/internal/redis/scripting"
	"folkmoot/node/internal/redis/sentinel"
	"folkmoot/node/internal/redis/sets"
	"folkmoot/node/internal/redis/sorting"
	"folkmoot/node/internal/redis/streams"
	"folkmoot/node/internal/redis/tracking"
	"folkmoot/node/internal/redis/transaction"
	"folkmoot/node/internal/redis/zsets"
)

// Feature is every Redis command that does not concern the connection.
var Feature = op.Feature{
	Rows: slices.Concat(
		stringRows,
		assignRows,
		compareRows,
		counterRows,
		lcsRows,
		geo.Rows,
		hyperloglog.Rows,
		zsets.Rows,
		keyRows,
		cursor.Rows,
		copyRows,
		objectRows,
		databaseRows,
		hashes.Rows,
		hashes.ExpiryRows,
		jsonkeys.Rows,
		lists.Rows,
		sets.Rows,
		sorting.Rows,
		expiryRows,
		serverRows,
		scripting.Rows,
		streams.Rows,
		bitmaps.Rows,
		transaction.Rows,
		admin.Rows,
		sentinel.Rows,
		pubsub.Rows,
		config.Rows,
		ft.Rows,
		aggregate.Rows,
		moduleRows,
	),
	Prefetch:  keyspace.Prefetch,
	Seeds:     []func(*op.Tx){keyspace.Seed},
	Observers: []func(*op.Member) op.Observer{keyspace.Deletions.Observer, pubsub.Broker.Observer, tracking.Observer},
}
