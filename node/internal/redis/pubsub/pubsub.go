// Package pubsub is publish and subscribe, across members.
//
// Subscriptions are records in the store, so the leader can count a message's
// receivers. Messages and changes of subscription are events, which every member
// gets in one order, so each broker delivers to exactly those who were counted.
// A message is relayed without the log, unless it is part of a write or is audited.
package pubsub

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/tiers"
)

// kind is a form of subscription. These numbers are stored.
type kind byte

const (
	channel kind = iota
	pattern
	shard
)

// prefix starts the names of the kind's commands and replies.
func (k kind) prefix() string { return [...]string{"", "p", "s"}[k] }

const (
	subscribeFlags = "pubsub noscript loading stale"
	publishFlags   = "pubsub loading stale fast may_replicate"
	inspectFlags   = "pubsub loading stale"
)

// Rows are the commands.
var Rows = slices.Concat(
	writes(command.Family("pubsub", []command.Def{
		{Name: "subscribe", Arity: -2, Flags: subscribeFlags, Run: channel.subscribe, Help: "Listen to channels."},
		{Name: "psubscribe", Arity: -2, Flags: subscribeFlags, Run: pattern.subscribe, Help: "Listen to the channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: subscribeFlags, Run: shard.subscribe, Help: "Listen to shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: subscribeFlags, Run: channel.unsubscribe, Help: "Stop listening to the channels named, or to all."},
		{Name: "punsubscribe", Arity: -1, Flags: subscribeFlags, Run: pattern.unsubscribe, Help: "Stop listening to the patterns named, or to all."},
		{Name: "sunsubscribe", Arity: -1, Flags: subscribeFlags, Run: shard.unsubscribe, Help: "Stop listening to the shard channels named, or to all."},
	})),
	relayed(command.Family("pubsub", []command.Def{
		{Name: "publish", Arity: 3, Flags: publishFlags, Tier: tiers.Contributor, Run: channel.publish, Help: "Send a message to a channel's subscribers on every member, and count them."},
		{Name: "spublish", Arity: 3, Flags: publishFlags, Tier: tiers.Contributor, Run: shard.publish, Help: "Send a message to a shard channel's subscribers on every member, and count them."},
	})),
	command.Family("pubsub", []command.Def{
		{Name: "pubsub|channels", Arity: -2, Flags: inspectFlags, Run: channel.list, Help: "List the channels that have subscribers."},
		{Name: "pubsub|shardchannels", Arity: -2, Flags: inspectFlags, Run: shard.list, Help: "List the shard channels that have subscribers."},
		{Name: "pubsub|numsub", Arity: -2, Flags: inspectFlags, Run: channel.count, Help: "Count the subscribers of channels."},
		{Name: "pubsub|shardnumsub", Arity: -2, Flags: inspectFlags, Run: shard.count, Help: "Count the subscribers of shard channels."},
		{Name: "pubsub|numpat", Arity: 2, Flags: inspectFlags, Run: countPatterns, Help: "Count the patterns that have subscribers."},
		command.HelpFor("pubsub"),
	}),
	[]*op.Row{sweepRow},
)

// relayed marks writes that store nothing.
func relayed(rows []*op.Row) []*op.Row {
	for _, row := range rows {
		row.Relayed = true
	}
	return writes(rows)
}

// writes marks rows that the leader must run, though Redis does not call them writes.
func writes(rows []*op.Row) []*op.Row {
	for _, row := range rows {
		row.Writes = true
	}
	return rows
}
