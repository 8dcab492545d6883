package op

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// FieldType is how a field is written in JSON.
type FieldType string

// The types of field.
const (
	TypeString   FieldType = "string"
	TypeInteger  FieldType = "integer"
	TypeNumber   FieldType = "number"
	TypeBoolean  FieldType = "boolean"
	TypeDuration FieldType = "duration"
	TypePriority FieldType = "priority" // a name or a whole number
	TypeTime     FieldType = "time"
	TypeStrings  FieldType = "strings"
	TypeNumbers  FieldType = "numbers"
	TypeObjects  FieldType = "objects" // a list; see Field.Fields
	TypeJSON     FieldType = "json"    // any value, kept as it came
)

// Field describes one field of a native operation's input or result. It is read
// from a struct field's tags:
//
//	json:"name,omitempty"  optional, where plain json:"name" is required
//	help:"…"               shown in help and the reference
//	choices:"a,b"          one of these, in any letter case
//	range:"0,1"            a number's least and greatest value
//	max:"1024"             a string's most bytes, or "value" for the value limit
//	items:"100"            a list's most items
//	secret:"true"          a result that is shown once and never stored
//	day:"end"              a time for which a date alone means the end of that day, and not its start
type Field struct {
	Name     string
	Help     string
	Type     FieldType
	Required bool
	Choices  []string
	Secret   bool
	Fields   []Field // of each item, for TypeObjects

	index    []int
	maxBytes int // zero for the value limit
	maxItems int
	bounds   []float64
	dayEnd   bool
}

// Range returns the least and greatest value of a number, if it has them.
func (f Field) Range() (least, greatest float64, ok bool) {
	if f.bounds == nil {
		return 0, 0, false
	}
	return f.bounds[0], f.bounds[1], true
}

func fieldsOf(t reflect.Type) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		field := Field{
			Name: name, Help: f.Tag.Get("help"), Type: typeOf(f.Type), Required: options == "",
			Secret: f.Tag.Get("secret") != "", index: f.Index, maxBytes: MaxTextBytes, maxItems: MaxListItems,
			dayEnd: f.Tag.Get("day") == "end",
		}
		if limit := f.Tag.Get("items"); limit != "" {
			field.maxItems, _ = strconv.Atoi(limit)
		}
		if choices := f.Tag.Get("choices"); choices != "" {
			field.Choices = strings.Split(choices, ",")
		}
		if limit := f.Tag.Get("max"); limit != "" || field.Type == TypeJSON {
			field.maxBytes, _ = strconv.Atoi(limit)
		}
		if bounds := f.Tag.Get("range"); bounds != "" {
			field.bounds = make([]float64, 2)
			if _, err := fmt.Sscanf(bounds, "%g,%g", &field.bounds[0], &field.bounds[1]); err != nil {
				panic("the range of " + name + " is malformed")
			}
		}
		if field.Type == TypeObjects {
			field.Fields = fieldsOf(f.Type.Elem())
		}
		fields = append(fields, field)
	}
	return fields
}

func typeOf(t reflect.Type) FieldType {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return typeOf(t.Elem())
	case t == reflect.TypeFor[TTL]() || t == reflect.TypeFor[Patience]() || t == reflect.TypeFor[Span]():
		return TypeDuration
	case t == reflect.TypeFor[Priority]():
		return TypePriority
	case t == reflect.TypeFor[time.Time]():
		return TypeTime
	case t == reflect.TypeFor[json.RawMessage]():
		return TypeJSON
	case t.Kind() == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return TypeString
	case t.Kind() == reflect.Bool:
		return TypeBoolean
	case zero.CanInt() || zero.CanUint():
		return TypeInteger
	case zero.CanFloat():
		return TypeNumber
	case t.Kind() == reflect.Slice && typeOf(t.Elem()) == TypeString:
		return TypeStrings
	case t.Kind() == reflect.Slice && typeOf(t.Elem()) == TypeNumber:
		return TypeNumbers
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return TypeObjects
	}
	return TypeJSON
}
