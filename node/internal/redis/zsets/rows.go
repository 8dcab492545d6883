package zsets

import "folkmoot/node/internal/redis/command"

// Rows are the sorted-set commands.
var Rows = command.Family("sorted-set", []command.Def{
	{Name: "zadd", Arity: -4, Flags: "write denyoom fast", Keys: command.OneKey, Run: Add, Help: "Add members to a sorted set, or change their scores."},
	{Name: "zincrby", Arity: 4, Flags: "write denyoom fast", Keys: command.OneKey, Run: incrementBy, Help: "Add to a member's score."},
	{Name: "zrem", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: removeMembers, Help: "Remove members from a sorted set."},
	{Name: "zcard", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: cardinality, Help: "Count the members of a sorted set."},
	{Name: "zscore", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: oneScore, Help: "Get a member's score."},
	{Name: "zmscore", Arity: -3, Flags: "readonly fast", Keys: command.OneKey, Run: manyScores, Help: "Get the scores of several members."},
	{Name: "zrank", Arity: -3, Flags: "readonly fast", Keys: command.OneKey, Run: rankFrom(lowest), Help: "Get a member's rank, counted from the lowest score."},
	{Name: "zrevrank", Arity: -3, Flags: "readonly fast", Keys: command.OneKey, Run: rankFrom(highest), Help: "Get a member's rank, counted from the highest score."},

	{Name: "zcount", Arity: 4, Flags: "readonly fast", Keys: command.OneKey, Run: countRange(scoreAxis), Help: "Count the members between two scores."},
	{Name: "zlexcount", Arity: 4, Flags: "readonly fast", Keys: command.OneKey, Run: countRange(lexAxis), Help: "Count the members between two names."},
	{Name: "zrange", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{open: true}), Help: "List the members between two ranks, scores or names."},
	{Name: "zrevrange", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{from: highest}), Help: "List the members between two ranks, highest first."},
	{Name: "zrangebyscore", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{axis: scoreAxis}), Help: "List the members between two scores."},
	{Name: "zrevrangebyscore", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{axis: scoreAxis, from: highest}), Help: "List the members between two scores, highest first."},
	{Name: "zrangebylex", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{axis: lexAxis}), Help: "List the members between two names."},
	{Name: "zrevrangebylex", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: listRange(query{axis: lexAxis, from: highest}), Help: "List the members between two names, last first."},
	{Name: "zrangestore", Arity: -5, Flags: "write denyoom", Keys: command.TwoKeys, Run: storeRange, Help: "Store a range of a sorted set in a key."},
	{Name: "zremrangebyrank", Arity: 4, Flags: "write", Keys: command.OneKey, Run: removeRange(rankAxis), Help: "Remove the members between two ranks."},
	{Name: "zremrangebyscore", Arity: 4, Flags: "write", Keys: command.OneKey, Run: removeRange(scoreAxis), Help: "Remove the members between two scores."},
	{Name: "zremrangebylex", Arity: 4, Flags: "write", Keys: command.OneKey, Run: removeRange(lexAxis), Help: "Remove the members between two names."},

	{Name: "zunion", Arity: -3, Flags: "readonly movablekeys", Keys: command.CountedKeys(0, false), Run: union.list, Help: "List the members that are in any of the sets."},
	{Name: "zinter", Arity: -3, Flags: "readonly movablekeys", Keys: command.CountedKeys(0, false), Run: intersection.list, Help: "List the members that are in all of the sets."},
	{Name: "zdiff", Arity: -3, Flags: "readonly movablekeys", Keys: command.CountedKeys(0, false), Run: difference.list, Help: "List the members that only the first set has."},
	{Name: "zunionstore", Arity: -4, Flags: "write denyoom movablekeys", Keys: command.CountedKeys(1, true), Run: union.store, Help: "Store the members that are in any of the sets."},
	{Name: "zinterstore", Arity: -4, Flags: "write denyoom movablekeys", Keys: command.CountedKeys(1, true), Run: intersection.store, Help: "Store the members that are in all of the sets."},
	{Name: "zdiffstore", Arity: -4, Flags: "write denyoom movablekeys", Keys: command.CountedKeys(1, true), Run: difference.store, Help: "Store the members that only the first set has."},
	{Name: "zintercard", Arity: -3, Flags: "readonly movablekeys", Keys: command.CountedKeys(0, false), Run: countIntersection, Help: "Count the members that are in all of the sets."},

	{Name: "zpopmin", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: popFrom(lowest), Help: "Take the members with the lowest scores."},
	{Name: "zpopmax", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: popFrom(highest), Help: "Take the members with the highest scores."},
	{Name: "zmpop", Arity: -4, Flags: "write movablekeys", Keys: command.CountedKeys(0, false), Run: popMany, Help: "Take members from the first sorted set that has any."},
	{Name: "bzpopmin", Arity: -3, Flags: "write blocking fast", Keys: command.KeysThenTimeout, Run: waitAndPopFrom(lowest), Help: "Take the member with the lowest score, or wait for one."},
	{Name: "bzpopmax", Arity: -3, Flags: "write blocking fast", Keys: command.KeysThenTimeout, Run: waitAndPopFrom(highest), Help: "Take the member with the highest score, or wait for one."},
	{Name: "bzmpop", Arity: -5, Flags: "write blocking movablekeys", Keys: command.CountedKeys(1, false), Run: waitAndPopMany, Help: "Take members from the first sorted set that has any, or wait for some."},

	{Name: "zrandmember", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: randomMembers, Help: "Get members of a sorted set at random."},
	{Name: "zscan", Arity: -3, Flags: "readonly", Keys: command.OneKey, Here: true, Run: scan, Help: "List a sorted set's members and scores a few at a time."},
})
