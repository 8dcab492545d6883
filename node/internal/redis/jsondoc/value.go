// Package jsondoc reads and edits the documents of JSON keys.
//
// A document is never decoded into a tree. It is compact JSON text, and a value
// in it is a slice of that text. So members keep their order and numbers their
// digits, reading a whole document costs nothing, and an edit is a splice.
package jsondoc

import (
	"bytes"
	"iter"
	"strconv"
)

// Value is JSON as [Parse] leaves it: valid, with no white space, no repeated
// name in an object, and one spelling for each string. It must not be modified.
type Value []byte

// Kind is the type of a value.
type Kind uint8

// The kinds. A Number has a fraction or an exponent, and an Integer has neither.
const (
	Null Kind = iota
	Boolean
	Integer
	Number
	String
	Array
	Object
)

// String returns the name that JSON.TYPE gives.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "integer", "number", "string", "array", "object"}[k]
}

// IsNumeric reports whether the kind is Integer or Number.
func (k Kind) IsNumeric() bool { return k == Integer || k == Number }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	switch v[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	if bytes.ContainsAny(v, ".eE") {
		return Number
	}
	return Integer
}

func (v Value) isContainer() bool { return v[0] == '[' || v[0] == '{' }

// inside returns what is between a value's quotes or brackets.
func (v Value) inside() []byte { return v[1 : len(v)-1] }

// Text returns the text of a string, and the JSON of any other value.
func (v Value) Text() string {
	if v[0] != '"' {
		return string(v)
	}
	return string(v.unquoted())
}

func (v Value) unquoted() []byte {
	text, _ := unescape(v.inside())
	return text
}

// Float returns the double that is nearest to a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(string(v), 64)
	return f
}

// Len returns the number of an array's items, an object's members or a string's bytes.
func (v Value) Len() (n int) {
	if v[0] == '"' {
		return len(v.unquoted())
	}
	for range rootOf(v).children() {
		n++
	}
	return n
}

// Items yields the items of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for _, item := range rootOf(v).children() {
			if !yield(item.Value) {
				return
			}
		}
	}
}

// Members yields the name, which is a string, and the value of each member of an object.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(name, value Value) bool) {
		for name, member := range rootOf(v).children() {
			if !yield(name, member.Value) {
				return
			}
		}
	}
}

// Node is a value with its place in a document.
type Node struct {
	Value
	start     int // the value's offset
	nameBytes int // of the name and colon before a member
	depth     int // the arrays and objects around it
}

func rootOf(doc Value) Node { return Node{Value: doc} }

func (n Node) end() int { return n.start + len(n.Value) }

// children yields the members of an object, or the items of an array, which have no names.
func (n Node) children() iter.Seq2[Value, Node] {
	return func(yield func(Value, Node) bool) {
		v := n.Value
		for at := 1; v.isContainer() && at < len(v)-1; {
			var name Value
			start := at
			if v[0] == '{' {
				start = endOfString(v, at) + 1
				name = v[at : start-1]
			}
			end := endOfValue(v, start)
			if !yield(name, Node{Value: v[start:end], start: n.start + start, nameBytes: start - at, depth: n.depth + 1}) {
				return
			}
			at = end + 1
		}
	}
}

// endOfString returns the offset after the string that starts at an offset in valid JSON.
func endOfString(text []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// endOfValue returns the offset after the value that starts at an offset in an array or object.
func endOfValue(text []byte, at int) int {
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			at = endOfString(text, at) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
}

// height returns how many levels of arrays and objects the value has.
func (v Value) height() (most int) {
	for at, depth := 0, 0; at < len(v); at++ {
		switch v[at] {
		case '"':
			at = endOfString(v, at) - 1
		case '[', '{':
			depth++
			most = max(most, depth)
		case ']', '}':
			depth--
		}
	}
	return most
}
