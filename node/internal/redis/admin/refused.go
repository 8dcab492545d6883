package admin

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

const (
	byRaft      = "members replicate by Raft; add one with cluster.invite, or copy from Redis with `folkmoot import`"
	byTiers     = "rights come from tiers and key rules; see identity.list, identity.add and keyrule.set"
	builtIn     = "JSON and search are built in, and Folkmoot loads no modules"
	noAllocator = "it concerns Redis's allocator; see INFO memory, and MEMORY USAGE for a key"
	noInternals = "it concerns Redis's internals, which Folkmoot does not share"

	adminFlags = "admin noscript loading stale"
)

var refusedRows = slices.Concat(
	command.Family("server", []command.Def{
		command.Refused("replicaof", 3, "admin noscript stale no_async_loading", byRaft),
		command.Refused("slaveof", 3, "admin noscript stale no_async_loading", byRaft),
		command.Refused("sync", 1, "admin noscript no_async_loading no_multi", byRaft),
		command.Refused("psync", -3, "admin noscript no_async_loading no_multi", byRaft),
		command.Refused("replconf", -1, adminFlags+" allow_busy", byRaft),
		command.Refused("failover", -1, "admin noscript stale", "move the leadership with cluster.transfer"),
		command.Refused("shutdown", -1, adminFlags+" no_multi allow_busy", "stop a member with SIGTERM, or through its service manager"),
		command.Refused("debug", -2, adminFlags, noInternals),
		command.Refused("latency", -2, "", "Folkmoot has no latency monitor; see SLOWLOG"),
		command.Refused("lolwut", -1, "readonly fast", "Folkmoot draws no art; INFO server has its version"),
		keyAt(1, command.Refused("restore-asking", -4, "write denyoom asking", "it serves Redis Cluster's migrations; use RESTORE")),

		command.Refused("module|load", -3, "admin noscript", builtIn),
		command.Refused("module|loadex", -3, "admin noscript", builtIn),
		command.Refused("module|unload", 3, "admin noscript", builtIn),

		command.Refused("memory|doctor", 2, "", noAllocator),
		command.Refused("memory|malloc-stats", 2, "", noAllocator),
		command.Refused("memory|purge", 2, "", noAllocator),
		command.Refused("memory|stats", 2, "", noAllocator),

		command.Refused("acl|cat", -2, "noscript loading stale", byTiers),
		command.Refused("acl|deluser", -3, adminFlags, byTiers),
		command.Refused("acl|dryrun", -4, adminFlags, byTiers),
		command.Refused("acl|genpass", -2, "noscript loading stale", "tokens come from identity.add and identity.rotate"),
		command.Refused("acl|getuser", 3, adminFlags, byTiers),
		command.Refused("acl|list", 2, adminFlags, byTiers),
		command.Refused("acl|load", 2, adminFlags, byTiers),
		command.Refused("acl|log", -2, adminFlags, "refusals are in the audit trail; see audit.list"),
		command.Refused("acl|save", 2, adminFlags, byTiers),
		command.Refused("acl|setuser", -3, adminFlags, byTiers),
		command.Refused("acl|users", 2, adminFlags, byTiers),
	}),
	command.Family("generic", []command.Def{
		keyAt(3, command.Refused("migrate", -6, "write movablekeys", "a member connects only to other members; copy from Redis with `folkmoot import`")),
	}),
	command.Family("hyperloglog", []command.Def{
		keyAt(2, command.Refused("pfdebug", 3, "write denyoom admin", noInternals)),
		command.Refused("pfselftest", 1, "admin", noInternals),
	}),
	command.Family("cluster", []command.Def{notACluster("cluster", -2, ""), notACluster("asking", 1, "fast")}),
)

func keyAt(word int, d command.Def) command.Def {
	d.Keys = command.Keys{First: word, Last: word, Step: 1}
	return d
}

// notACluster answers in Redis's words, by which clients tell that a server stands alone.
func notACluster(name string, arity int, flags string) command.Def {
	d := command.Refused(name, arity, flags, "every member holds every key, so there is no cluster mode")
	d.Run = func(*op.Tx, [][]byte) (reply.Reply, error) {
		return nil, op.Invalid("This instance has cluster support disabled")
	}
	return d
}
