//go:build real

package redis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisFindsTheSamePlacesInTheSameOrder(t *testing.T) {
	redis, member := redistest.Dial(t, redistest.StartRedis(t).Addr), redistest.Dial(t, redistest.StartMember(t).Addr)
	compare := func(line string) { member.Check(line, redis.Do(line)) }
	random := rand.New(rand.NewPCG(3, 4))
	for key := range 150 {
		// Places in a patch of any size, anywhere: by the poles and across the date line too.
		lon, lat, degrees := random.Float64()*360, random.Float64()*170-85, math.Pow(10, random.Float64()*6.5-4)
		if key%5 == 0 {
			lon = 180
		}
		place := func() string {
			return fmt.Sprint(math.Remainder(lon+random.NormFloat64()*degrees, 360), " ", math.Remainder(lat+random.NormFloat64()*degrees, 170))
		}
		length := func() float64 { return random.ExpFloat64() * degrees * 111 }
		add := fmt.Sprint("GEOADD ", key)
		for i := range 40 {
			add += fmt.Sprint(" ", place(), " ", i)
		}
		compare(add)
		compare(fmt.Sprintf("GEOHASH %d 0 1 2", key))
		for range 5 {
			compare(fmt.Sprintf("GEORADIUS_RO %d %s %g km WITHDIST WITHHASH WITHCOORD", key, place(), length()))
			compare(fmt.Sprintf("GEOSEARCH %d FROMLONLAT %s BYBOX %g %g km", key, place(), length(), length()))
		}
	}
}
