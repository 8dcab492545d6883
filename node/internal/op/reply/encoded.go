package reply

import (
	"bytes"
	"strconv"
)

// Encoded is a reply that is already in the caller's format.
type Encoded []byte

// AppendTo implements Reply.
func (r Encoded) AppendTo(dst []byte, _ Format) []byte { return append(dst, r...) }

// Items splits an array that this package encoded. It returns nil for a null.
func (r Encoded) Items() (items Array) {
	_, count, rest := r.cutLine()
	for range count {
		after := rest.skip()
		items, rest = append(items, rest[:len(rest)-len(after)]), after
	}
	return items
}

// skip returns what follows the first reply.
func (r Encoded) skip() Encoded {
	kind, count, rest := r.cutLine()
	switch kind {
	case '$', '=':
		if count >= 0 {
			rest = rest[count+2:]
		}
	case '%':
		count *= 2
		fallthrough
	case '*', '~', '>':
		for range count {
			rest = rest.skip()
		}
	}
	return rest
}

func (r Encoded) cutLine() (kind byte, count int, rest Encoded) {
	line, rest, _ := bytes.Cut(r, []byte("\r\n"))
	count, _ = strconv.Atoi(string(line[1:])) // zero for the kinds that have none
	return line[0], count, rest
}
