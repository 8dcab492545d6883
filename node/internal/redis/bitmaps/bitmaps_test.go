package bitmaps_test

import (
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestTranscripts(t *testing.T) { redistest.Replay(t, "testdata") }
