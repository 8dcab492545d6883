package expr

import (
	"math"
	"time"

	"github.com/itchyny/timefmt-go"

	"folkmoot/node/internal/op"
)

const (
	usualLayout    = "%FT%TZ"
	maxLayoutBytes = 1024
	// maxSeconds is far past any real date, and well within what package time can hold.
	maxSeconds = 1 << 53
)

// asTime reads seconds since 1970.
func (v Value) asTime() (t time.Time, ok bool) {
	seconds, ok := v.Float()
	return time.Unix(int64(math.Floor(seconds)), 0).UTC(), ok && math.Abs(seconds) < maxSeconds
}

func ofTime(compute func(time.Time) int64) function {
	return function{1, 1, func(_ *Budget, args []Value) Value {
		if t, ok := args[0].asTime(); ok {
			return Number(float64(compute(t)))
		}
		return Null
	}}
}

func startOf(period time.Duration) function {
	return ofTime(func(t time.Time) int64 { return t.Truncate(period).Unix() })
}

// checkLayout ends the call for a long layout, since a few bytes of one can ask for a kilobyte of padding.
func checkLayout(layout string) string {
	if len(layout) > maxLayoutBytes {
		panic(op.Abort{Err: op.TooLarge("a format of time may have at most %d bytes", maxLayoutBytes)})
	}
	return layout
}

func formatTime(_ *Budget, args []Value) Value {
	t, ok := args[0].asTime()
	layout, isText := usualLayout, true
	if len(args) > 1 {
		layout, isText = args[1].asText()
	}
	if !ok || !isText {
		return Null
	}
	return Text(timefmt.Format(t, checkLayout(layout)))
}

func parseTime(_ *Budget, args []string) Value {
	t, err := timefmt.Parse(args[0], checkLayout(optional(args, 1, usualLayout)))
	if err != nil {
		return Null
	}
	return Number(float64(t.Unix()))
}
