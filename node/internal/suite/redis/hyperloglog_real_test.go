//go:build real

package redis_test

import (
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisGrowsAlike(t *testing.T) { checkGrowth(t, redistest.StartRedis(t)) }
