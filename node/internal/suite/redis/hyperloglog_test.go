package redis_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestGrowth(t *testing.T) {
	t.Parallel()
	checkGrowth(t, redistest.StartMember(t))
}

// checkGrowth takes a value from sparse to dense. The figures are a real Redis's.
func checkGrowth(t *testing.T, target redistest.Target) {
	c := redistest.Dial(t, target.Addr)
	added := 0
	for _, stage := range []struct {
		elements int
		want     string
	}{
		{100, "count 100, 287 bytes, digest f2c86d32"},
		{1500, "count 1493, 2719 bytes, digest b364c3fc"},
		{2000, "count 1997, 12304 bytes, digest 5ced3595"},
		{30_000, "count 30171, 12304 bytes, digest c98d0777"},
	} {
		words := []string{"PFADD", "h"}
		for ; added < stage.elements; added++ {
			words = append(words, fmt.Sprint(strings.Repeat("e", added%20), added))
		}
		c.Send(redistest.Frame(words...))
		c.Expect("1")
		c.Check("PFMERGE copy h", "OK")
		registers := c.Do("GETRANGE copy 16 -1")
		got := fmt.Sprintf("count %s, %s bytes, digest %.4x", c.Do("PFCOUNT h"), c.Do("STRLEN h"), sha256.Sum256([]byte(registers)))
		if got != stage.want {
			t.Errorf("%d elements: got %q, want %q", added, got, stage.want)
		}
	}
}
