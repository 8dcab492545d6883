package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// leader is what the loop needs of each kind of cluster.
type leader interface {
	put(ctx context.Context, key, value string) error
	count(context.Context) (int64, error)
	leads(context.Context) error
}

// replication compares clusters with etcd's and Redis's. All start empty, and one loop writes the same keys to each leader.
func replication(ctx context.Context, s settings) ([]result, error) {
	etcdLeader, err := startEtcd(ctx, s)
	if err != nil {
		return nil, err
	}
	primary, err := redisTrio.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	etcd, replicated := writingTo("three members, etcd", etcdLeader, s), writingTo(primary.name, redisPrimary{primary.client}, s)
	promptReplicas(replicated, primary.addr)
	var ours [2]*contender
	for i, u := range []*setup{boltTrio, walTrio} {
		sv, err := u.empty(ctx, s)
		if err != nil {
			return nil, err
		}
		ours[i] = writingTo(sv.name, ourLeader{sv.client, sv.member}, s)
	}
	if err := takeTurns(ctx, s, etcd, ours[0], replicated, ours[1]); err != nil {
		return nil, err
	}
	return []result{
		ours[0].against(etcd, goal{2.5, 4}), ours[0].against(replicated, goal{aim: 2}),
		ours[1].against(etcd, noTarget), ours[1].against(replicated, noTarget),
	}, nil
}

func writingTo(name string, l leader, s settings) *contender {
	const stride = 2654435761 // a prime, so the writes scatter, and reach every key before they repeat one
	written := 0
	return &contender{
		name: name, doing: "SET", leastRequests: 2 * manyClients,
		send: func(ctx context.Context, requests int) (sample, error) {
			first := written
			written += requests
			return drive(ctx, manyClients, requests, func(ctx context.Context, n int) error {
				return l.put(ctx, key((first+n)*stride%s.keys), textValue)
			})
		},
		check: func(ctx context.Context) error {
			if err := l.leads(ctx); err != nil {
				return fmt.Errorf("after a round: %w", err)
			}
			held, err := l.count(ctx)
			return wantCount("keys", held, min(written, s.keys), err)
		},
	}
}

type ourLeader struct {
	client *redis.Client
	member *process.Member
}

func (o ourLeader) put(ctx context.Context, key, value string) error {
	return o.client.Set(ctx, key, value, 0).Err()
}

func (o ourLeader) count(ctx context.Context) (int64, error) { return o.client.DBSize(ctx).Result() }

func (o ourLeader) leads(ctx context.Context) error {
	var status struct{ Leader string }
	err := o.member.Call(ctx, "cluster.status", nil, &status)
	if err == nil && status.Leader != o.member.Name {
		err = fmt.Errorf("%q leads in place of %s", status.Leader, o.member.Name)
	}
	return err
}

// redisPrimary waits until a write is on its own disk and on one replica's, which is a majority of three.
type redisPrimary struct{ client *redis.Client }

// put sends both commands at once, which is the best that Redis can do this way.
func (r redisPrimary) put(ctx context.Context, key, value string) error {
	const noTimeout = 0
	pipeline := r.client.Pipeline()
	pipeline.Set(ctx, key, value, 0)
	pipeline.Do(ctx, "WAITAOF", 1, 1, noTimeout)
	_, err := pipeline.Exec(ctx)
	return err
}

func (r redisPrimary) count(ctx context.Context) (int64, error) { return r.client.DBSize(ctx).Result() }

func (r redisPrimary) leads(ctx context.Context) error {
	info, err := r.client.Info(ctx, "replication").Result()
	if online := strings.Count(info, "state=online"); err == nil && online != redisReplicas {
		err = fmt.Errorf("%d of Redis's %d replicas are online", online, redisReplicas)
	}
	return err
}

// promptReplicas keeps Redis's writers from stalling during a contender's rounds. A replica reports what it has synced
// only when a new wait begins, or once a second. So when every writer is waiting already, all can wait for that second.
// One more connection therefore keeps beginning a wait, for more replicas than there are.
func promptReplicas(c *contender, addr string) {
	const interval = 2 * time.Millisecond
	send := c.send
	c.send = func(ctx context.Context, requests int) (sample, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return sample{}, err
		}
		defer conn.Close() // which ends both goroutines
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		go func() {
			for range time.Tick(interval) {
				if _, err := fmt.Fprintf(conn, "WAIT %d 1\r\n", redisReplicas+1); err != nil {
					return
				}
			}
		}()
		return send(ctx, requests)
	}
}
