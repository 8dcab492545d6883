package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/redis/go-redis/v9"
)

const taskResult = `{"findings":2}`

// queue is a team's tasks, on Folkmoot or on Redis.
type queue interface {
	add(ctx context.Context, from, to int) error
	claim(context.Context) (reply string, err error)
	complete(ctx context.Context, id string, fence int64) error
	completed(context.Context) (int64, error)
}

// workOnTasks counts tasks claimed and then completed, which is two durable writes on either side.
// Only Folkmoot also remembers each request_id, so that the call can be sent again.
func workOnTasks(ctx context.Context, s settings) (result, error) {
	member, err := wal.empty(ctx, s)
	if err != nil {
		return result{}, err
	}
	peer, err := durableRedis.empty(ctx, s)
	if err != nil {
		return result{}, err
	}
	ours, theirs := draining(member.name, nativeQueue{member.client}), draining(peer.name, scriptedQueue{peer.client})
	if err := takeTurns(ctx, s, ours, theirs); err != nil {
		return result{}, err
	}
	return ours.against(theirs, goal{0.7, 1.2}), nil
}

func draining(name string, q queue) *contender {
	added := 0
	return &contender{
		name: name, doing: "tasks", leastRequests: 4 * manyClients,
		prepare: func(ctx context.Context, tasks int) error {
			added += tasks
			return q.add(ctx, added-tasks, added)
		},
		send: func(ctx context.Context, tasks int) (sample, error) {
			return drive(ctx, manyClients, tasks, func(ctx context.Context, _ int) error { return doTask(ctx, q) })
		},
		check: func(ctx context.Context) error {
			completed, err := q.completed(ctx)
			return wantCount("completed tasks", completed, added, err)
		},
	}
}

func doTask(ctx context.Context, q queue) error {
	reply, err := q.claim(ctx)
	if err != nil {
		return err
	}
	var claimed struct {
		Task  struct{ ID string }
		Fence int64
	}
	if json.Unmarshal([]byte(reply), &claimed) != nil || claimed.Fence == 0 {
		return fmt.Errorf("a claim got no task: %s", reply)
	}
	return q.complete(ctx, claimed.Task.ID, claimed.Fence)
}

type nativeQueue struct{ client *redis.Client }

func (q nativeQueue) add(ctx context.Context, from, to int) error {
	return addTasks(ctx, q.client, from, to)
}

func (q nativeQueue) claim(ctx context.Context) (string, error) {
	return q.client.Do(ctx, "TASK.CLAIM", fmt.Sprintf(`{"team":"bench","request_id":"%016x"}`, rand.Uint64())).Text()
}

func (q nativeQueue) complete(ctx context.Context, id string, fence int64) error {
	input := fmt.Sprintf(`{"id":%q,"fence":%d,"result":%s,"request_id":"%016x"}`, id, fence, taskResult, rand.Uint64())
	return q.client.Do(ctx, "TASK.COMPLETE", input).Err()
}

func (q nativeQueue) completed(ctx context.Context) (int64, error) {
	var counts struct{ Completed int64 }
	text, err := q.client.Do(ctx, "TASK.COUNT", `{"team":"bench"}`).Text()
	if err == nil {
		err = json.Unmarshal([]byte(text), &counts)
	}
	return counts.Completed, err
}
