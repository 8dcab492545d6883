//go:build real

package redis_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisPrintsDoublesAlike(t *testing.T) {
	c := redistest.Dial(t, redistest.StartRedis(t).Addr)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 100 {
		var commands string
		var want []string
		for i := range 100 {
			for _, f := range []float64{
				math.Float64frombits(random.Uint64N(math.Float64bits(math.MaxFloat64))),
				random.NormFloat64() * math.Pow10(random.IntN(40)-12),
				float64(1+random.IntN(99999)) * math.Pow10(random.IntN(40)-15),
				math.Ldexp(1, (round*100+i)%2098-1074),
			} {
				commands += "ZINCRBY z " + strconv.FormatFloat(f, 'g', -1, 64) + " m\r\nDEL z\r\n"
				want = append(want, strconv.Quote(reply.Double(f).String()), "1")
			}
		}
		c.Send(commands)
		c.Expect(want...)
	}
}
