//go:build real

package config_test

import (
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisAgreesWithTranscripts(t *testing.T) { redistest.ReplayReal(t, "testdata") }
