package cursor

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redisproto"
)

// Filter selects names by a pattern.
type Filter struct {
	// Span holds every name that can match. Visit no others.
	Span    op.Span
	pattern *redisproto.Glob // nil matches all

	// A match costs the name's length times the pattern's, which matters only for a long pattern.
	weight int
	spent  *int
}

// NewFilter compiles a client's pattern.
func NewFilter(word []byte) (Filter, error) {
	pattern, err := redisproto.CompileGlob(string(word))
	if err != nil {
		return Filter{}, op.TooLarge("%v", err)
	}
	prefix := redisproto.GlobPrefix(string(word))
	return Filter{op.Prefix(prefix), pattern, (len(word) - len(prefix)) / longPatternBytes, new(int)}, nil
}

const (
	longPatternBytes = 256
	maxMatchWork     = 1 << 25
)

// Match reports whether the filter selects name. Too much work ends the command.
func (f Filter) Match(name string) bool {
	if f.weight > 0 {
		if *f.spent += f.weight * len(name); *f.spent > maxMatchWork {
			panic(op.Abort{Err: op.TooLarge("the pattern is too long to match against so much; keep what follows its first wildcard under %d bytes", longPatternBytes)})
		}
	}
	return f.pattern == nil || f.pattern.Match(name)
}

// Request is the arguments of a scan.
type Request struct {
	Filter
	From  Cursor
	Count int64   // of names to visit
	Type  *string // in lower case, if given; only SCAN takes it
}

// ParseRequest reads a cursor and the options that follow it.
func ParseRequest(args [][]byte) (r Request, err error) {
	r.Count = 10
	r.From, err = parse(args[0])
	var pattern *[]byte
	for args = args[1:]; err == nil && len(args) > 0; args = args[2:] {
		if len(args) == 1 {
			return r, command.ErrSyntax
		}
		switch command.Option(args[0]) {
		case "match":
			pattern = &args[1]
		case "type":
			r.Type = new(command.Option(args[1]))
		case "count":
			if r.Count, err = command.Int(args[1]); err == nil && r.Count < 1 {
				err = command.ErrSyntax
			}
		default:
			err = command.ErrSyntax
		}
	}
	if err == nil && pattern != nil {
		r.Filter, err = NewFilter(*pattern)
	}
	return r, err
}
