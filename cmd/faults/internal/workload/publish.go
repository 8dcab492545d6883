package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// messages are published to a channel, while other clients listen to it for a moment.
// A subscription's op ends at its confirmation, and its Lists are what it then heard.
var messages = &Workload{
	Name: "publish", weight: 10, stepsPerKey: 300, check: checkMessages,
	readFinal: func(c *client, o *Op) error { return c.redis.PubSubNumSub(background, o.Key).Err() },
	step: func(c *client, key string) {
		if c.rand.IntN(25) == 0 {
			c.listen(key)
		} else {
			c.publish(key)
		}
	},
}

// publish sends one message in eight as part of a write, so that it goes through the log.
func (c *client) publish(channel string) Op {
	return c.record(channel, "publish", func(o *Op) error {
		if c.rand.IntN(8) == 0 {
			return c.redis.Eval(background, "return redis.call('PUBLISH', ARGV[1], ARGV[2])", nil, channel, o.ID).Err()
		}
		return c.redis.Publish(background, channel, o.ID).Err()
	})
}

// listen ends with a message of its own, which it must hear unless its member closes it.
func (c *client) listen(channel string) {
	own := c.dial(c.load.tokens[worker])
	defer own.Close()
	subscriber, heard := own.Subscribe(background), lists{nil}
	defer subscriber.Close()
	subscribed := c.record(channel, "subscribe", func(o *Op) error {
		o.Lists = heard
		if err := subscriber.Subscribe(background, channel); err != nil {
			return err
		}
		_, err := subscriber.ReceiveTimeout(background, process.Patience)
		return err
	})
	if subscribed.Outcome != OK {
		return
	}
	time.Sleep(time.Duration(c.rand.IntN(300)) * time.Millisecond)
	last := c.publish(channel)
	if last.Outcome != OK {
		return
	}
	c.record(channel, "listen", func(*Op) error {
		for !slices.Contains(heard[0], last.ID) {
			got, err := subscriber.ReceiveTimeout(background, process.Patience)
			if err != nil {
				return err
			}
			message, ok := got.(*redis.Message)
			if !ok {
				return garbled(got)
			}
			id, err := number(message.Payload, nil)
			if err != nil {
				return err
			}
			heard[0] = append(heard[0], id)
		}
		return nil
	})
}

func checkMessages(ops []Op) *Anomaly {
	published := only(ops, func(o Op) bool { return o.Do == "publish" })
	next, witness := map[int64]int64{}, map[int64]Op{}
	for _, subscription := range only(ops, func(o Op) bool { return o.is("subscribe") }) {
		heard := subscription.Lists[0]
		if a := checkHeard(published, subscription); a != nil {
			return a
		}
		for i := 1; i < len(heard); i++ {
			id := heard[i-1]
			if other, known := next[id]; known && other != heard[i] {
				return anomaly(Wrong, fmt.Sprintf("two subscribers differ on what followed %d", id), witness[id], subscription)
			}
			next[id], witness[id] = heard[i], subscription
		}
	}
	return nil
}

// checkHeard checks one subscriber's messages against when each was published.
func checkHeard(published []Op, subscription Op) *Anomaly {
	heard := subscription.Lists[0]
	var placed []Op
	var latest time.Duration // when the last message that it heard was sent
	for _, o := range published {
		if place := slices.Index(heard, o.ID); place >= 0 {
			o.Got, latest = int64(place+1), max(latest, o.Call)
			placed = append(placed, o)
		}
	}
	concerned := only(published, func(o Op) bool {
		return slices.Contains(heard, o.ID) || o.Call > subscription.Return && o.Return < latest
	})
	if a := accountFor(concerned, "publish", heard, subscription); a != nil {
		return a
	}
	return inOrder(succeeded(placed), "publish")
}
