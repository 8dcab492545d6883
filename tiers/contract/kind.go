package contract

import "strings"

// Kind is what sort of thing a resource names.
type Kind uint8

// The kinds. Memories, sessions and teams stand only in a role's reads.
const (
	Document Kind = iota
	Key
	Memory
	Session
	Team
	kindCount
)

// marks are what a contract writes before a name of each kind.
var marks = [kindCount]string{Key: "key:", Memory: "memory:", Session: "session:", Team: "team:"}

// String returns what people call a thing of the kind.
func (k Kind) String() string {
	if k == Document {
		return "document"
	}
	return strings.TrimSuffix(marks[k], ":")
}

// ReadOnly reports whether a contract says only who reads things of the kind.
func (k Kind) ReadOnly() bool { return k != Document && k != Key }

// cutMark parts a resource's text into its kind and its name. The mark may be in any letter case.
func cutMark(text string) (Kind, string) {
	for kind := Key; kind < kindCount; kind++ {
		if mark := marks[kind]; len(text) >= len(mark) && strings.EqualFold(text[:len(mark)], mark) {
			return kind, text[len(mark):]
		}
	}
	return Document, text
}

// spell writes a resource as a contract does. A path that starts like a mark gets a slash before it.
func spell(kind Kind, name, heading string) string {
	if kind != Document {
		return marks[kind] + name
	}
	if seeming, _ := cutMark(name); seeming != Document {
		name = "/" + name
	}
	if heading != "" {
		return name + "#" + heading
	}
	return name
}
