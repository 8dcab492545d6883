package op

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"folkmoot/node/internal/codec/duration"
)

// Name is the name of an identity or a session, or the id of a pattern.
type Name string

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	switch name := string(text); {
	case len(name) > MaxNameBytes:
		return fmt.Errorf("a name has at most %d characters", MaxNameBytes)
	case name == "new" || name == "idx":
		return fmt.Errorf("%q is reserved; choose another name", name)
	case name != "" && !namePattern.MatchString(name):
		return fmt.Errorf("%q is not a name: start with a letter or digit, then use letters, digits, '_', '.' and '-'", name)
	}
	*n = Name(text)
	return nil
}

// TTL is how long something is kept. Zero means that none was given.
type TTL time.Duration

// Or returns the TTL, or fallback if none was given.
func (t TTL) Or(fallback time.Duration) time.Duration {
	if t == 0 {
		return fallback
	}
	return time.Duration(t)
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *TTL) UnmarshalJSON(data []byte) error {
	d, err := duration.Parse(data)
	if err == nil && (d < time.Millisecond || d > MaxTTL) {
		err = errors.New("it must be between a millisecond and 100 years")
	}
	*t = TTL(d)
	return err
}

// Span is a length of time that may be zero. Whoever takes one sets its limit.
type Span time.Duration

// UnmarshalJSON implements json.Unmarshaler.
func (s *Span) UnmarshalJSON(data []byte) error {
	d, err := duration.Parse(data)
	*s = Span(d)
	return err
}

// Patience is how long a caller will wait.
type Patience time.Duration

// UnmarshalJSON implements json.Unmarshaler.
func (p *Patience) UnmarshalJSON(data []byte) error {
	d, err := duration.Parse(data)
	if err == nil && d > MaxWait {
		err = errors.New("it must be at most 24h; call again to wait longer")
	}
	*p = Patience(d)
	return err
}

// Strings returns names as plain text. It never returns nil.
func Strings[S ~string](names []S) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return texts
}
