package main

import (
	"context"
	"fmt"
)

// jobScript does what the scripts of a job queue such as BullMQ do: it decodes options, keeps a job in a hash,
// moves its id between lists and sorted sets, and appends to a capped stream of events.
// Each call adds a job and, once 100 are waiting, finishes the oldest. So the queue keeps its size.
const jobScript = `
local counter, waiting, active, events, meta, marker = unpack(KEYS)
local options = cmsgpack.unpack(ARGV[1])
local id = redis.call('INCR', counter)
redis.call('HSET', 'job:' .. id, 'name', options.name, 'data', ARGV[2], 'opts', cjson.encode(options), 'timestamp', ARGV[3])
local cap = redis.call('HGET', meta, 'maxEvents') or 10000
redis.call('XADD', events, 'MAXLEN', '~', cap, '*', 'event', 'waiting', 'jobId', id)
redis.call('ZADD', marker, 0, '0')
if redis.call('LPUSH', waiting, id) > 100 then
	local oldest = redis.call('RPOPLPUSH', waiting, active)
	local job = redis.call('HGETALL', 'job:' .. oldest)
	assert(#job == 8, 'a job has lost its fields')
	redis.call('LREM', active, -1, oldest)
	redis.call('DEL', 'job:' .. oldest)
	redis.call('XADD', events, 'MAXLEN', '~', cap, '*', 'event', 'completed', 'jobId', oldest)
end
return id`

func runningJobs(ctx context.Context, _ settings, sv *server) (*contender, error) {
	const options = "\x82\xa4name\xa4scan\xa8attempts\x03" // {"name": "scan", "attempts": 3} in MessagePack
	hash, err := sv.client.ScriptLoad(ctx, jobScript).Result()
	command := fmt.Sprintf("EVALSHA %s 6 id waiting active events meta marker %s %s 1700000000000", hash, options, textValue)
	return load{command, manyClients, 1}.on(sv), err
}
