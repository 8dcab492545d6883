package op

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// rawFields is an input object whose values are still JSON.
type rawFields map[string]json.RawMessage

// maxInputFields is far above what any operation has, and keeps a refusal quick.
const maxInputFields = 100

func (c *Call) input() []byte {
	if len(c.Args) == 0 {
		return nil
	}
	return c.Args[0]
}

// splitObject reads a JSON object. No input is an empty one.
func splitObject(input []byte) (rawFields, error) {
	input = bytes.TrimSpace(bytes.TrimPrefix(input, []byte("\ufeff")))
	fields := rawFields{}
	switch {
	case len(input) == 0:
		return fields, nil
	case !utf8.Valid(input):
		return nil, Invalid("the input is not UTF-8 text, but UTF-16, another encoding or binary; save it as UTF-8, and encode binary data, for example in base64")
	case input[0] != '{':
		return nil, Invalid(`the input must be a JSON object, such as {"name":"x"}`)
	case nestsDeeperThan(input, MaxJSONDepth+1):
		return nil, TooLarge("the input nests more than %d levels deep; flatten it", MaxJSONDepth)
	}
	// Tokens rather than Unmarshal, which would let a repeated field pass.
	decoder := json.NewDecoder(bytes.NewReader(input))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err != nil {
			break
		}
		name, _ := key.(string)
		if fields[name] != nil {
			return nil, Invalid("the field %.80q appears twice; keep one", name)
		}
		if len(fields) == maxInputFields {
			return nil, TooLarge("the input has more than %d fields", maxInputFields)
		}
		var value json.RawMessage
		err = decoder.Decode(&value)
		fields[name] = value
	}
	if end, _ := decoder.Token(); err != nil || end != json.Delim('}') || decoder.InputOffset() != int64(len(input)) {
		return nil, syntaxError(json.Unmarshal(input, new(struct{})))
	}
	return fields, nil
}

func syntaxError(err error) *Error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Invalid("the input is not valid JSON: %v, at byte %d", err, syntax.Offset)
	}
	return Invalid("the input is not valid JSON: %v", err)
}

func nestsDeeperThan(input []byte, limit int) bool {
	depth, inString := 0, false
	for i := 0; i < len(input) && depth <= limit; i++ {
		switch c := input[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > limit
}

// decode fills the input struct, and the request id beside it.
func (r *Row) decode(given rawFields, limits Limits, input any) (requestID string, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(r.Native.Input, func(f Field) bool { return f.Name == name }) {
			return "", Invalid("unknown field %.80q; %s takes %s", name, r.Name, fieldNames(r.Native.Input))
		}
	}
	for _, f := range r.Native.Input {
		target := reflect.ValueOf(&requestID).Elem()
		if f.index != nil {
			target = reflect.ValueOf(input).Elem().FieldByIndex(f.index)
		}
		raw := given[f.Name]
		absent := raw == nil || f.Type != TypeJSON && string(raw) == "null"
		if !absent {
			if err := f.decode(raw, limits, target); err != nil {
				return "", err
			}
		}
		if f.Required && (absent || target.Kind() == reflect.String && strings.TrimSpace(target.String()) == "") {
			return "", Invalid("%s needs %s: %s", r.Name, f.Name, f.Help)
		}
	}
	return requestID, nil
}

func fieldNames(fields []Field) string {
	if len(fields) == 0 {
		return "none"
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}

var typeHints = map[FieldType]string{
	TypeString: "a string", TypeInteger: "a whole number within its range", TypeNumber: "a number",
	TypeBoolean: "true or false", TypeTime: `an RFC 3339 time, such as "2030-01-31T09:00:00Z"`,
	TypeStrings: "a list of strings", TypeNumbers: "a list of numbers", TypeObjects: "a list of objects",
}

func (f Field) decode(raw json.RawMessage, limits Limits, target reflect.Value) error {
	if f.Choices != nil {
		raw = bytes.ToLower(raw)
		if !slices.Contains(f.Choices, strings.Trim(string(raw), `"`)) {
			return Invalid("%s must be one of %s, not %.40s", f.Name, strings.Join(f.Choices, ", "), raw)
		}
	}
	if target.Kind() == reflect.Slice && f.Type != TypeJSON && len(raw) > 1<<20 {
		return TooLarge("%s is longer than 1 MiB; send fewer items", f.Name)
	}
	if kept, ok := target.Addr().Interface().(*json.RawMessage); ok {
		*kept = raw // already checked, and perhaps large
	} else if err := json.Unmarshal(raw, target.Addr().Interface()); err != nil {
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped || f.Type == TypeTime {
			return Invalid("%s must be %s", f.Name, typeHints[f.Type])
		}
		return Invalid("%s: %v", f.Name, err)
	}
	return f.checkLimits(reflect.Indirect(target), limits)
}

func (f Field) checkLimits(value reflect.Value, limits Limits) error {
	switch {
	case f.bounds != nil:
		if n := value.Convert(reflect.TypeFor[float64]()).Float(); n < f.bounds[0] || n > f.bounds[1] {
			return Invalid("%s must be between %g and %g, not %g", f.Name, f.bounds[0], f.bounds[1], n)
		}
	case value.Kind() == reflect.Struct:
	case f.maxBytes == 0:
		if value.Len() > limits.ValueBytes {
			return TooLarge("%s has %d bytes, and the limit is %d; split it, or raise --max-value-size", f.Name, value.Len(), limits.ValueBytes)
		}
	case value.Kind() == reflect.String || value.Type() == reflect.TypeFor[json.RawMessage]():
		if value.Len() > f.maxBytes {
			return TooLarge("%s has %d bytes, and the limit is %d", f.Name, value.Len(), f.maxBytes)
		}
	case value.Kind() == reflect.Slice:
		if value.Len() > f.maxItems {
			return TooLarge("%s has %d items, and the limit is %d", f.Name, value.Len(), f.maxItems)
		}
		// json.Unmarshal skips a null item, which would get past its type's own check.
		for i := 0; f.Type == TypeStrings && i < value.Len(); i++ {
			if value.Index(i).IsZero() {
				return Invalid("%s has an empty item; leave it out", f.Name)
			}
		}
	}
	return nil
}
