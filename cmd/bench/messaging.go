package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"folkmoot/cmd/internal/process"
)

// publishing has one client publish, and ends a round only when one subscriber has had every message.
func publishing(ctx context.Context, s settings, sv *server) (*contender, error) {
	subscriber := sv.client.Subscribe(ctx, "news")
	s.atEnd(func() { _ = subscriber.Close() })
	c := load{"PUBLISH news " + textValue, 1, 1}.on(sv)
	publish := c.send
	c.send = func(ctx context.Context, requests int) (got sample, _ error) {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			got, err = publish(ctx, requests)
			return err
		})
		group.Go(func() error {
			for n := range requests {
				if _, err := subscriber.ReceiveTimeout(ctx, process.Patience); err != nil {
					return fmt.Errorf("message %d of %d: %w", n+1, requests, err)
				}
			}
			return nil
		})
		err := group.Wait()
		return got, err
	}
	_, err := subscriber.Receive(ctx) // the confirmation
	return c, err
}

// readingGroup has each request take one new entry of a stream.
func readingGroup(ctx context.Context, _ settings, sv *server) (*contender, error) {
	c, added := load{"XREADGROUP GROUP workers worker COUNT 1 STREAMS jobs >", manyClients, 16}.on(sv), 0
	c.prepare = func(ctx context.Context, requests int) error {
		added += requests
		return stream.fill(ctx, sv.client, "jobs", requests)
	}
	c.check = func(ctx context.Context) error {
		pending, err := sv.client.XPending(ctx, "jobs", "workers").Result()
		if err != nil {
			return err
		}
		return wantCount("pending entries", pending.Count, added, nil)
	}
	return c, sv.client.XGroupCreateMkStream(ctx, "jobs", "workers", "0").Err()
}
