//go:build real

package differential

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// value is a reply, with the type that it had on the wire.
type value struct {
	kind  byte
	text  string
	items []*value // a map's names and values alternate
}

const null = "(null)"

func readValue(in *bufio.Reader) (*value, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return nil, err
	}
	v := &value{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	if !strings.ContainsRune("$=*~%>", rune(v.kind)) {
		return v, nil
	}
	size, err := strconv.Atoi(v.text)
	switch v.text = ""; {
	case err != nil:
		return nil, err
	case size < 0:
		v.text = null
		return v, nil
	case v.kind == '$' || v.kind == '=':
		data := make([]byte, size+2)
		_, err := io.ReadFull(in, data)
		v.text = string(data[:size])
		return v, err
	case v.kind == '%':
		size *= 2
	}
	v.items = make([]*value, size)
	for i := range v.items {
		if v.items[i], err = readValue(in); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *value) String() string {
	switch {
	case v.items != nil:
		return fmt.Sprintf("%c%v", v.kind, v.items)
	case v.kind == '$' && v.text != null:
		return strconv.Quote(v.text)
	}
	return string(v.kind) + v.text
}

func (v *value) failed() bool { return v.kind == '-' }

// walk visits a value and all that it holds, innermost first.
func (v *value) walk(visit func(*value)) {
	for _, item := range v.items {
		item.walk(visit)
	}
	visit(v)
}

// walkBoth visits the places that two values have in common.
func walkBoth(a, b *value, visit func(a, b *value)) {
	visit(a, b)
	for i := range min(len(a.items), len(b.items)) {
		walkBoth(a.items[i], b.items[i], visit)
	}
}
