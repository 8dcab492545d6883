package workload

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/push"
)

// tracked are counters that are seldom incremented, and are read through each client's own cache.
// Got is the value. What a cache answers is judged as any other read is.
var tracked = &Workload{
	Name: "tracking", weight: 10, stepsPerKey: 400, readFinal: get, check: checkCounter,
	step: func(c *client, key string) {
		if c.rand.IntN(25) == 0 {
			c.record(key, increment, func(o *Op) (err error) {
				o.Got, err = c.redis.Incr(background, key).Result()
				return err
			})
			return
		}
		c.record(key, "read", func(o *Op) error {
			if c.cache == nil {
				c.cache = newCache(c)
			}
			return c.cache.read(o)
		})
	},
}

// cache keeps what its one connection has read, until it hears that a key has changed or the connection is lost.
type cache struct {
	redis  *redis.Client
	values map[string]int64
	get    *redis.StringCmd // under way, or nil
}

// newCache signs in as an identity whose rights never change, since each change would empty the cache and hide a lost invalidation.
func newCache(c *client) *cache {
	h := &cache{values: map[string]int64{}}
	options := c.redisOptions(c.load.tokens[author])
	options.Protocol, options.PoolSize = 3, 1
	options.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		clear(h.values)
		return conn.Do(ctx, "CLIENT", "TRACKING", "ON").Err()
	}
	h.redis = redis.NewClient(options)
	if err := h.redis.RegisterPushNotificationHandler("invalidate", h, true); err != nil {
		panic(err)
	}
	return h
}

// HandlePushNotification takes an invalidation, which has some keys or a null for all.
func (h *cache) HandlePushNotification(_ context.Context, _ push.NotificationHandlerContext, message []any) error {
	h.keepReply()
	keys, some := message[1].([]any)
	if !some {
		clear(h.values)
	}
	for _, key := range keys {
		delete(h.values, fmt.Sprint(key))
	}
	return nil
}

// catchUp returns once the cache has heard of every write that was acknowledged before the call. The read makes
// the member apply the new write, and so finish with all earlier ones. Their invalidations come before the last reply.
func (h *cache) catchUp() error {
	for _, command := range [][]any{{"INCR", "tracking-barrier"}, {"EXISTS", "tracking-nothing"}, {"PING"}} {
		if err := h.redis.Do(background, command...).Err(); err != nil {
			return err
		}
	}
	return nil
}

// read marks an answer from the cache with Args of 1. A cached value may be stale while its invalidation is on its way, so it waits for that.
func (h *cache) read(o *Op) (err error) {
	if _, cached := h.values[o.Key]; cached {
		err = h.catchUp()
	}
	if value, cached := h.values[o.Key]; cached || err != nil {
		o.Got, o.Args = value, []int64{1}
		return err
	}
	get := redis.NewStringCmd(background, "GET", o.Key)
	h.get = get
	_ = h.redis.Process(background, get) // get has the error
	h.keepReply()
	h.get = nil
	o.Got, err = get.Int64()
	return err
}

// keepReply caches the value that has been read, if it has arrived. go-redis handles the invalidations
// that follow a reply before it returns that reply, and they must be applied after it.
func (h *cache) keepReply() {
	if h.get == nil {
		return
	}
	if value, err := h.get.Int64(); err == nil {
		h.values[fmt.Sprint(h.get.Args()[1])], h.get = value, nil
	}
}
