package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const taskTypes = 10

func taskPriority(n int) int { return n*7919%101 - 50 }

func addTasks(ctx context.Context, client *redis.Client, from, to int) error {
	return inBulk(ctx, client, from, to, func(n int) []any {
		return []any{"TASK.ADD", fmt.Sprintf(`{"team":"bench","type":"t%d","priority":%d}`, n%taskTypes, taskPriority(n))}
	})
}
