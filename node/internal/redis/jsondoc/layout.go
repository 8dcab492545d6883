package jsondoc

import "folkmoot/node/internal/op"

// Layout is the white space of JSON.GET.
type Layout struct {
	Indent  string // for each level
	Newline string
	Space   string // after a name's colon
}

// Apply returns the value with the white space, unless that takes more than maxBytes.
func (l Layout) Apply(v Value, maxBytes int) ([]byte, error) {
	if l == (Layout{}) {
		return v, nil
	}
	var out []byte
	depth := 0
	breakLine := func(deeper int) {
		depth += deeper
		out = append(out, l.Newline...)
		for i := 0; i < depth && l.Indent != "" && len(out) <= maxBytes; i++ {
			out = append(out, l.Indent...)
		}
	}
	for at := 0; at < len(v); at++ {
		switch c := v[at]; {
		case c == '"':
			end := endOfString(v, at)
			out, at = append(out, v[at:end]...), end-1
		case (c == '[' || c == '{') && (v[at+1] == ']' || v[at+1] == '}'):
			out, at = append(out, c, v[at+1]), at+1
		case c == '[' || c == '{':
			out = append(out, c)
			breakLine(1)
		case c == ']' || c == '}':
			breakLine(-1)
			out = append(out, c)
		case c == ',':
			out = append(out, c)
			breakLine(0)
		case c == ':':
			out = append(append(out, c), l.Space...)
		default:
			out = append(out, c)
		}
		if len(out) > maxBytes {
			return nil, op.TooLarge("with that white space the reply has more than %d MiB; ask for less of it", maxBytes>>20)
		}
	}
	return out, nil
}
