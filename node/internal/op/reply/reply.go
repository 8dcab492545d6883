// Package reply holds the values that operations return, and how each is
// written in the Redis protocol.
package reply

import (
	"slices"
	"strconv"
)

// Format is the encoding that a door asks for.
type Format uint8

// The formats. Only native operations can answer in Plain.
const (
	Plain Format = iota
	RESP2
	RESP3
)

// Reply is the result of an operation.
type Reply interface {
	AppendTo(dst []byte, f Format) []byte
}

type (
	// JSON is the result of a native operation.
	JSON []byte
	// Status is a short line, such as OK.
	Status string
	// Error starts with its code. Unlike a Go error, it undoes nothing.
	Error string
	// Int is an integer.
	Int int64
	// Bulk is a binary string.
	Bulk []byte
	// Text is a Bulk that is held as a string.
	Text string
	// Verbatim is text for people, such as INFO's.
	Verbatim string
	// Double is a bulk string in RESP2.
	Double float64
	// Bool is 1 or 0 in RESP2.
	Bool bool
	// Array is a list.
	Array []Reply
	// Map holds keys and values in turn, and is a flat array in RESP2.
	Map []Reply
	// Set is an array in RESP2.
	Set []Reply
	// Push is sent unasked, and is an array in RESP2.
	Push []Reply
	// Null is a missing string.
	Null struct{}
	// NullArray is a missing array.
	NullArray struct{}
)

// OK is the usual answer to a write.
const OK = Status("OK")

// Flag is the integer 1 or 0, in either protocol.
func Flag(set bool) Int {
	if set {
		return 1
	}
	return 0
}

// IsEmpty reports whether a reply is a null, or a collection with no items.
func IsEmpty(r Reply) bool {
	switch r := r.(type) {
	case Null, NullArray:
		return true
	case Array:
		return len(r) == 0
	case Map:
		return len(r) == 0
	case Set:
		return len(r) == 0
	}
	return false
}

// Texts is an array of bulk strings.
func Texts(texts ...string) Array {
	items := make(Array, len(texts))
	for i, text := range texts {
		items[i] = Text(text)
	}
	return items
}

// AppendTo implements Reply.
func (r JSON) AppendTo(dst []byte, f Format) []byte {
	if f == Plain {
		return append(dst, r...)
	}
	return appendBulk(dst, '$', []byte(r))
}

// AppendTo implements Reply.
func (r Status) AppendTo(dst []byte, _ Format) []byte { return appendLine(dst, '+', string(r)) }

// AppendTo implements Reply.
func (r Error) AppendTo(dst []byte, _ Format) []byte { return appendLine(dst, '-', string(r)) }

// AppendTo implements Reply.
func (r Int) AppendTo(dst []byte, _ Format) []byte { return appendNumber(dst, ':', int64(r)) }

// AppendTo implements Reply.
func (r Bulk) AppendTo(dst []byte, _ Format) []byte { return appendBulk(dst, '$', []byte(r)) }

// AppendTo implements Reply.
func (r Text) AppendTo(dst []byte, _ Format) []byte { return appendBulk(dst, '$', string(r)) }

// AppendTo implements Reply.
func (r Verbatim) AppendTo(dst []byte, f Format) []byte {
	if f == RESP3 {
		return appendBulk(dst, '=', "txt:"+string(r))
	}
	return appendBulk(dst, '$', string(r))
}

// AppendTo implements Reply.
func (r Double) AppendTo(dst []byte, f Format) []byte {
	if f == RESP3 {
		return appendLine(dst, ',', r.String())
	}
	return appendBulk(dst, '$', r.String())
}

// AppendTo implements Reply.
func (r Bool) AppendTo(dst []byte, f Format) []byte {
	switch {
	case f != RESP3:
		return Flag(bool(r)).AppendTo(dst, f)
	case bool(r):
		return append(dst, "#t\r\n"...)
	}
	return append(dst, "#f\r\n"...)
}

// AppendTo implements Reply.
func (r Array) AppendTo(dst []byte, f Format) []byte { return appendItems(dst, f, '*', len(r), r) }

// AppendTo implements Reply.
func (r Map) AppendTo(dst []byte, f Format) []byte { return appendItems(dst, f, '%', len(r)/2, r) }

// AppendTo implements Reply.
func (r Set) AppendTo(dst []byte, f Format) []byte { return appendItems(dst, f, '~', len(r), r) }

// AppendTo implements Reply.
func (r Push) AppendTo(dst []byte, f Format) []byte { return appendItems(dst, f, '>', len(r), r) }

// AppendTo implements Reply.
func (Null) AppendTo(dst []byte, f Format) []byte { return appendNull(dst, f, '$') }

// AppendTo implements Reply.
func (NullArray) AppendTo(dst []byte, f Format) []byte { return appendNull(dst, f, '*') }

func appendNull(dst []byte, f Format, resp2Type byte) []byte {
	if f == RESP3 {
		return append(dst, "_\r\n"...)
	}
	return appendNumber(dst, resp2Type, -1)
}

func appendItems(dst []byte, f Format, resp3Type byte, resp3Count int, items []Reply) []byte {
	if f == RESP3 {
		dst = appendNumber(dst, resp3Type, int64(resp3Count))
	} else {
		dst = appendNumber(dst, '*', int64(len(items)))
	}
	for _, item := range items {
		dst = item.AppendTo(dst, f)
	}
	return dst
}

// appendLine blanks line breaks, so that a user's text cannot forge a second reply.
func appendLine(dst []byte, kind byte, line string) []byte {
	dst = append(dst, kind)
	for _, c := range []byte(line) {
		if c == '\r' || c == '\n' {
			c = ' '
		}
		dst = append(dst, c)
	}
	return append(dst, '\r', '\n')
}

func appendNumber(dst []byte, kind byte, n int64) []byte {
	return append(strconv.AppendInt(append(dst, kind), n, 10), '\r', '\n')
}

func appendBulk[T string | []byte](dst []byte, kind byte, data T) []byte {
	dst = appendNumber(slices.Grow(dst, len(data)+16), kind, int64(len(data)))
	return append(append(dst, data...), '\r', '\n')
}
