package op

import (
	"fmt"
	"strconv"
	"strings"
)

// Priority is how urgent something is. The higher goes first.
type Priority int64

// namedPriorities leave room for numbers between them. Trackers count P0 as the most urgent, so it cannot be the number 0.
var namedPriorities = map[string]Priority{
	"urgent": 200, "high": 100, "normal": 0, "low": -100,
	"p0": 200, "p1": 100, "p2": 0, "p3": -100, "p4": -200,
}

// UnmarshalJSON implements json.Unmarshaler. It takes a name, or a whole number with or without quotes.
func (p *Priority) UnmarshalJSON(data []byte) error {
	text := string(data)
	if data[0] == '"' {
		text = strings.TrimSpace(string(unquote(data)))
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		*p = Priority(n)
		return nil
	}
	named, ok := namedPriorities[strings.ToLower(text)]
	if !ok {
		return fmt.Errorf("it must be urgent, high, normal, low, P0 to P4, or a whole number, not %.40s", data)
	}
	*p = named
	return nil
}
