package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

const signalsEach = 10

// message is the part of a signal that both sides must agree on.
type message struct {
	Type, To string
	Data     int
}

// receiveSignals has one agent fetch its ten signals, where every key is a signal to somebody.
func receiveSignals(ctx context.Context, s settings) (result, error) {
	const receiver = "agent0"
	agents := s.keys / signalsEach
	to := func(n int) string { return fmt.Sprint("agent", n%agents) }
	signal := func(n int) string { return fmt.Sprintf(`{"type":"progress","to":%q,"data":%d,"ttl":"1h"}`, to(n), n) }
	var want []message
	for i := range signalsEach {
		want = append(want, message{"progress", receiver, i * agents})
	}

	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1)
	if err != nil {
		return result{}, err
	}
	defer cluster.Kill()
	var added struct{ Token string }
	if err := cluster[0].Call(ctx, "identity.add", map[string]any{"name": receiver, "tier": "contributor"}, &added); err != nil {
		return result{}, err
	}
	agent := process.RedisClient(cluster[0].RedisAddr, added.Token)
	defer agent.Close()
	if err := inBulk(ctx, agent, 0, agents*signalsEach, func(n int) []any { return []any{"SIGNAL.SEND", signal(n)} }); err != nil {
		return result{}, err
	}
	peer, err := memoryRedis.empty(ctx, s)
	if err == nil {
		err = inBulk(ctx, peer.client, 0, agents*signalsEach, func(n int) []any {
			return []any{"SET", fmt.Sprintf("signal:%s:%012d", to(n), n), signal(n), "EX", 3600}
		})
	}
	if err != nil {
		return result{}, err
	}

	ours := receiving(bolt.name, want, func(ctx context.Context) ([]message, error) { return fromInbox(ctx, agent) })
	theirs := receiving(peer.name, want, func(ctx context.Context) ([]message, error) { return fromKeys(ctx, peer.client, receiver) })
	if err := takeTurns(ctx, s, ours, theirs); err != nil {
		return result{}, err
	}
	return ours.against(theirs, goal{floor: 20}), nil
}

func receiving(name string, want []message, receive func(context.Context) ([]message, error)) *contender {
	return &contender{name: name, doing: "receive", leastRequests: 10, send: func(ctx context.Context, requests int) (sample, error) {
		return drive(ctx, 1, requests, func(ctx context.Context, _ int) error {
			got, err := receive(ctx)
			if err == nil && !slices.Equal(got, want) {
				err = fmt.Errorf("received %v, not %v", got, want)
			}
			return err
		})
	}}
}

func fromInbox(ctx context.Context, client *redis.Client) ([]message, error) {
	var page struct{ Items []message }
	text, err := client.Do(ctx, "SIGNAL.RECEIVE", "{}").Text()
	if err == nil {
		err = json.Unmarshal([]byte(text), &page)
	}
	return page.Items, err
}

// fromKeys sends its GETs in one pipeline, which is the best that Redis can do this way.
func fromKeys(ctx context.Context, client *redis.Client, agent string) ([]message, error) {
	keys, err := client.Keys(ctx, "signal:"+agent+":*").Result()
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	pipeline := client.Pipeline()
	for _, key := range keys {
		pipeline.Get(ctx, key)
	}
	replies, err := pipeline.Exec(ctx)
	messages := make([]message, len(replies))
	for i := 0; i < len(replies) && err == nil; i++ {
		err = json.Unmarshal([]byte(replies[i].(*redis.StringCmd).Val()), &messages[i])
	}
	return messages, err
}
