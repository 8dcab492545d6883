package expr

import (
	"math"
	"strings"
	"time"

	"folkmoot/node/internal/redis/geo"
)

// A function returns NULL for arguments of the wrong kind.
type function struct {
	least, most int // arguments
	run         func(b *Budget, args []Value) Value
}

var functions = map[string]function{
	"exists": {1, 1, func(_ *Budget, args []Value) Value { return flag(!args[0].IsNull()) }},
	"case":   {3, 3, choose},

	"abs":       ofNumber(math.Abs),
	"ceil":      ofNumber(math.Ceil),
	"floor":     ofNumber(math.Floor),
	"exp":       ofNumber(math.Exp),
	"log":       ofNumber(math.Log),
	"log2":      ofNumber(math.Log2),
	"sqrt":      ofNumber(math.Sqrt),
	"to_number": ofNumber(func(x float64) float64 { return x }),

	"to_str":     ofTexts(1, 1, func(_ *Budget, s []string) Value { return Text(s[0]) }),
	"upper":      ofTexts(1, 1, func(_ *Budget, s []string) Value { return Text(strings.ToUpper(s[0])) }),
	"lower":      ofTexts(1, 1, func(_ *Budget, s []string) Value { return Text(strings.ToLower(s[0])) }),
	"strlen":     ofTexts(1, 1, func(_ *Budget, s []string) Value { return Number(float64(len(s[0]))) }),
	"startswith": ofTexts(2, 2, func(_ *Budget, s []string) Value { return flag(strings.HasPrefix(s[0], s[1])) }),
	"contains":   ofTexts(2, 2, func(_ *Budget, s []string) Value { return Number(float64(strings.Count(s[0], s[1]))) }),
	"split":      ofTexts(1, 3, split),
	"substr":     {3, 3, substring},
	"format":     {1, math.MaxInt, format},

	"timefmt":     {1, 2, formatTime},
	"parsetime":   ofTexts(1, 2, parseTime),
	"minute":      startOf(time.Minute),
	"hour":        startOf(time.Hour),
	"day":         startOf(24 * time.Hour),
	"month":       ofTime(func(t time.Time) int64 { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).Unix() }),
	"dayofweek":   ofTime(func(t time.Time) int64 { return int64(t.Weekday()) }),
	"dayofmonth":  ofTime(func(t time.Time) int64 { return int64(t.Day()) }),
	"dayofyear":   ofTime(func(t time.Time) int64 { return int64(t.YearDay() - 1) }),
	"monthofyear": ofTime(func(t time.Time) int64 { return int64(t.Month() - 1) }),
	"year":        ofTime(func(t time.Time) int64 { return int64(t.Year()) }),

	"geodistance": {2, 4, geoDistance},
}

func choose(_ *Budget, args []Value) Value {
	if args[0].True() {
		return args[1]
	}
	return args[2]
}

func ofNumber(compute func(float64) float64) function {
	return function{1, 1, func(_ *Budget, args []Value) Value {
		if x, ok := args[0].Float(); ok {
			return Number(compute(x))
		}
		return Null
	}}
}

// geoDistance takes two places, each as "lon,lat" or as two numbers, and returns meters.
func geoDistance(_ *Budget, args []Value) Value {
	var parts []Value
	for _, arg := range args {
		if lon, lat, both := strings.Cut(arg.text, ","); both {
			parts = append(parts, Text(strings.TrimSpace(lon)), Text(strings.TrimSpace(lat)))
		} else {
			parts = append(parts, arg)
		}
	}
	var degrees []float64
	for _, part := range parts {
		if f, ok := part.Float(); ok {
			degrees = append(degrees, f)
		}
	}
	if len(parts) != 4 || len(degrees) != 4 {
		return Null
	}
	from, to := geo.Place{Lon: degrees[0], Lat: degrees[1]}, geo.Place{Lon: degrees[2], Lat: degrees[3]}
	return Number(math.Round(100*from.MetersTo(to)) / 100)
}
