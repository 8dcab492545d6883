package op

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"
)

func (c *Call) input() []byte {
	if len(c.Args) == 0 {
		return nil
	}
	return c.Args[0]
}

// parsedInput is all that can be learnt from a native call's input without the store.
type parsedInput struct {
	value     any // a pointer to the row's input type
	resources []string
	requestID string
	digest    [sha256.Size]byte // see requestDigest; zero without a requestID
	err       error
}

// Prepare parses and validates a call's input ahead of its run, so that the leader's loop need not.
// A native call's next run uses the outcome up, because a handler may modify its input.
func (c *Call) Prepare(limits Limits) {
	if c.Row.Native != nil && c.parsed == nil {
		c.parsed = c.Row.parse(c.input(), limits)
	}
	if c.Row.Parse != nil && c.parsed == nil {
		value, err := c.Row.Parse(c.Args)
		c.parsed = &parsedInput{value: value, err: err}
	}
}

// Parsed returns what Row.Parse makes of a command's arguments. It must not be modified.
func (c *Call) Parsed() (any, error) {
	if c.parsed == nil {
		return c.Row.Parse(c.Args)
	}
	return c.parsed.value, c.parsed.err
}

func (r *Row) parse(input []byte, limits Limits) *parsedInput {
	if len(input) > limits.InputBytes() {
		return &parsedInput{err: limits.InputTooLarge()}
	}
	given, err := splitObject(input)
	p := &parsedInput{resources: r.Native.resources(given), err: err}
	if err != nil {
		return p
	}
	p.value = reflect.New(r.Native.input).Interface()
	if p.err = r.decode(given, limits, p); p.err == nil && p.requestID != "" {
		p.digest = requestDigest(r, given)
	}
	return p
}

// decode fills the input struct, and the request id beside it.
func (r *Row) decode(given rawFields, limits Limits, into *parsedInput) error {
	fields := r.Native.Input
	for _, g := range given {
		if !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == string(g.name) }) {
			return Invalid("unknown field %.80q; %s takes %s", g.name, r.Name, fieldNames(fields))
		}
	}
	for i := range fields {
		f := &fields[i]
		target := reflect.ValueOf(&into.requestID).Elem()
		if f.index != nil {
			target = reflect.ValueOf(into.value).Elem().FieldByIndex(f.index)
		}
		raw := given.get(f.Name)
		absent := raw == nil || f.Type != TypeJSON && string(raw) == "null"
		if !absent {
			if err := f.decode(raw, limits, target); err != nil {
				return err
			}
		}
		if f.Required && (absent || target.Kind() == reflect.String && strings.TrimSpace(target.String()) == "") {
			return Invalid("%s needs %s: %s", r.Name, f.Name, f.Help)
		}
	}
	return nil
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
	TypeBoolean: "true or false", TypeTime: `an RFC 3339 time, such as "2030-01-31T09:00:00Z", or a date`,
	TypeStrings: "a list of strings", TypeNumbers: "a list of numbers", TypeObjects: "a list of objects",
}

func (f *Field) decode(raw json.RawMessage, limits Limits, target reflect.Value) error {
	if f.Choices != nil {
		raw = bytes.ToLower(raw)
		if !slices.Contains(f.Choices, strings.Trim(string(raw), `"`)) {
			return Invalid("%s must be one of %s, not %.40s", f.Name, strings.Join(f.Choices, ", "), raw)
		}
	}
	if target.Kind() == reflect.Slice && f.Type != TypeJSON && len(raw) > MaxListBytes {
		return TooLarge("%s is longer than 1 MiB; send fewer items", f.Name)
	}
	if f.Type == TypeTime {
		raw = f.dateAsTime(raw)
	}
	if err := unmarshalValid(raw, target.Addr().Interface()); err != nil {
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped || f.Type == TypeTime {
			return Invalid("%s must be %s", f.Name, typeHints[f.Type])
		}
		return Invalid("%s: %v", f.Name, err)
	}
	return f.checkLimits(reflect.Indirect(target), limits)
}

// dateAsTime turns a date alone into a time in UTC, and returns any other value as it is.
func (f *Field) dateAsTime(raw json.RawMessage) json.RawMessage {
	day, err := time.Parse(`"`+time.DateOnly+`"`, string(raw))
	if err != nil {
		return raw
	}
	if f.dayEnd {
		day = day.AddDate(0, 0, 1).Add(-time.Nanosecond)
	}
	return Encode(day)
}

// unmarshalValid is json.Unmarshal for a value that is known to be valid, so that text and users' JSON are not scanned again.
func unmarshalValid(raw json.RawMessage, into any) error {
	if kept, ok := into.(*json.RawMessage); ok {
		*kept = raw
		return nil
	}
	if text, ok := into.(*string); ok && raw[0] == '"' {
		*text = string(unquote(raw))
		return nil
	}
	return json.Unmarshal(raw, into)
}

func (f *Field) checkLimits(value reflect.Value, limits Limits) error {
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
