package op

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"
)

// maxInputFields is far above what any operation has, and keeps a refusal quick.
const maxInputFields = 100

// rawField is a field of an input object. Its value is still JSON, and points into the input.
type rawField struct{ name, value []byte }

// rawFields are an input object's fields, sorted by name.
type rawFields []rawField

// get returns the value of a field, or nil.
func (fields rawFields) get(name string) json.RawMessage {
	for _, f := range fields {
		if string(f.name) == name {
			return f.value
		}
	}
	return nil
}

// splitObject reads a JSON object. No input is an empty one.
// Unmarshal would copy each value, and would let a repeated field pass.
func splitObject(input []byte) (rawFields, error) {
	input = bytes.TrimSpace(bytes.TrimPrefix(input, []byte("\ufeff")))
	switch {
	case len(input) == 0:
		return nil, nil
	case !utf8.Valid(input):
		return nil, Invalid("the input is not UTF-8 text, but UTF-16, another encoding or binary; " +
			"save it as UTF-8, and encode binary data, for example in base64")
	case input[0] != '{':
		return nil, Invalid(`the input must be a JSON object, such as {"name":"x"}`)
	}
	fields, err := cutFields(input)
	if err != nil {
		return nil, err
	}
	if !json.Valid(input) {
		return nil, syntaxError(json.Unmarshal(input, new(struct{})))
	}
	for i, f := range fields {
		fields[i].name = unquote(f.name)
	}
	slices.SortFunc(fields, func(a, b rawField) int { return bytes.Compare(a.name, b.name) })
	for i := 1; i < len(fields); i++ {
		if bytes.Equal(fields[i-1].name, fields[i].name) {
			return nil, Invalid("the field %.80q appears twice; keep one", fields[i].name)
		}
	}
	return fields, nil
}

// RewriteFields returns a JSON object with each value replaced by what rewrite returns for it. Nil removes the field.
// Input that an operation would refuse as malformed comes back as it is, and so does input that nothing changed.
func RewriteFields(object []byte, rewrite func(name string, value []byte) []byte) []byte {
	fields, _ := splitObject(object)
	kept, changed := fields[:0], false
	for _, f := range fields {
		value := rewrite(string(f.name), f.value)
		if changed = changed || !bytes.Equal(value, f.value); value != nil {
			kept = append(kept, rawField{f.name, value})
		}
	}
	if !changed {
		return object
	}
	members := make([][]byte, len(kept))
	for i, f := range kept {
		members[i] = slices.Concat(Encode(string(f.name)), []byte(":"), f.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// cutFields cuts an object at its outermost colons and commas, and bounds its depth and its fields.
// The names keep their quotes. The pieces mean nothing unless the object is valid.
func cutFields(object []byte) (rawFields, error) {
	fields := make(rawFields, 0, 4)
	var name []byte
	depth, start, inString := 0, 1, false
	for i := 0; i < len(object); i++ {
		switch c := object[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > MaxJSONDepth+1 {
				return nil, TooLarge("the input nests more than %d levels deep; flatten it", MaxJSONDepth)
			}
		case depth == 1 && c == ':':
			name, start = bytes.TrimSpace(object[start:i]), i+1
		case depth == 1 && name != nil && (c == ',' || c == '}'):
			if len(fields) == maxInputFields {
				return nil, TooLarge("the input has more than %d fields", maxInputFields)
			}
			fields = append(fields, rawField{name, slices.Clip(bytes.TrimSpace(object[start:i]))})
			name, start = nil, i+1
		case c == '}' || c == ']':
			depth--
		}
	}
	return fields, nil
}

// unquote returns the text of a valid JSON string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return []byte(text)
}

// compact returns a valid JSON value without the space between its tokens.
func compact(value []byte) []byte {
	if value[0] != '{' && value[0] != '[' || !bytes.ContainsAny(value, " \t\r\n") {
		return value
	}
	var out bytes.Buffer
	_ = json.Compact(&out, value) // it is valid
	return out.Bytes()
}

func syntaxError(err error) *Error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Invalid("the input is not valid JSON: %v, at byte %d", err, syntax.Offset)
	}
	return Invalid("the input is not valid JSON: %v", err)
}
