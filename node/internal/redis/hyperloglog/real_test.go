//go:build real

package hyperloglog_test

import (
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisAgreesWithTranscripts(t *testing.T) { redistest.ReplayReal(t, "testdata") }

func TestRealRedisGrowsAlike(t *testing.T) { checkGrowth(t, redistest.StartRedis(t)) }
