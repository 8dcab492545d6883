//go:build real

package redis_test

import (
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisAgreesWithTranscripts(t *testing.T) { redistest.ReplayReal(t, "testdata") }
