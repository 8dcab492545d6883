// Package duration reads durations as operations take them.
package duration

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// longest is past every limit, and short of an overflow.
const longest = 200 * 365 * 24 * time.Hour

var (
	durationPattern = regexp.MustCompile(`^(?:([0-9.]+)d)?([0-9.][0-9.a-zµ]*)?$`)
	errDuration     = errors.New(`write a duration as "90s", "24h", "7d" or a number of seconds, not negative`)
)

// Parse reads a JSON number of seconds, or a string that holds one or
// a Go duration, which may start with days.
func Parse(data []byte) (time.Duration, error) {
	text := strings.ToLower(strings.Trim(string(data), `" `))
	seconds, err := strconv.ParseFloat(text, 64)
	if parts := durationPattern.FindStringSubmatch(text); err != nil && text != "" && parts != nil {
		days, daysErr := strconv.ParseFloat("0"+parts[1], 64)
		rest, restErr := time.ParseDuration("0" + parts[2])
		seconds, err = days*24*60*60+rest.Seconds(), errors.Join(daysErr, restErr)
	}
	if err != nil || !(seconds >= 0) {
		return 0, errDuration
	}
	return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)).Round(time.Microsecond), nil
}
