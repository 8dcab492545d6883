// Package schema describes the input and result of a native operation in JSON Schema (2020-12).
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
)

// Input returns a new schema of what the row takes. Models pay for each byte of
// it, so it leaves out the limits on size, which a refusal states.
func Input(row *op.Row) *jsonschema.Schema { return inputObject(row.Native.Input) }

func inputObject(fields []op.Field) *jsonschema.Schema {
	s := newObject()
	s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // written as false
	for _, f := range fields {
		addProperty(s, f.Name, inputField(f), f.Required)
	}
	return s
}

func inputField(f op.Field) *jsonschema.Schema {
	s := &jsonschema.Schema{Description: f.Help}
	switch f.Type {
	case op.TypeString, op.TypeInteger, op.TypeNumber, op.TypeBoolean:
		s.Type = string(f.Type)
	case op.TypeDuration:
		s.Types = []string{"string", "number"}
	case op.TypePriority:
		s.Types = []string{"string", "integer"}
	case op.TypeTime:
		s.Type, s.Format = "string", "date-time"
	case op.TypeStrings:
		s.Type, s.Items = "array", &jsonschema.Schema{Type: "string"}
	case op.TypeNumbers:
		s.Type, s.Items = "array", &jsonschema.Schema{Type: "number"}
	case op.TypeObjects:
		s.Type, s.Items = "array", inputObject(f.Fields)
	case op.TypeJSON:
	}
	for _, choice := range f.Choices {
		s.Enum = append(s.Enum, choice)
	}
	if least, greatest, ok := f.Range(); ok {
		s.Minimum, s.Maximum = &least, &greatest
	}
	return s
}

func newObject() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
}

func addProperty(object *jsonschema.Schema, name string, property *jsonschema.Schema, required bool) {
	// An empty schema is written as true, which MCP clients refuse as a property.
	if property.Type == "" && property.Types == nil && property.Description == "" {
		property.Description = "any JSON"
	}
	object.Properties[name] = property
	object.PropertyOrder = append(object.PropertyOrder, name)
	if required {
		object.Required = append(object.Required, name)
	}
}

// Output returns a new schema of the row's result. It admits further fields, which a later version may add.
func Output(row *op.Row) *jsonschema.Schema { return describe(row.Native.Result, nil, true) }

// describe follows encoding/json. Within are the structs that enclose t, and present says that t is never nil.
func describe(t reflect.Type, within []reflect.Type, present bool) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	switch zero, pointer := reflect.Zero(t), reflect.PointerTo(t); {
	case t.Kind() == reflect.Pointer:
		s = describe(t.Elem(), within, false)
	case t == reflect.TypeFor[time.Time]():
		s.Type, s.Format = "string", "date-time"
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()) || slices.Contains(within, t):
	case t.Kind() == reflect.String || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		s.Type = "string"
	case t.Kind() == reflect.Bool:
		s.Type = "boolean"
	case zero.CanInt() || zero.CanUint():
		s.Type = "integer"
	case zero.CanFloat():
		s.Type = "number"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.Type, s.ContentEncoding = "string", "base64"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		s.Type, s.Items = "array", describe(t.Elem(), within, false)
	case t.Kind() == reflect.Map:
		s.Type, s.AdditionalProperties = "object", describe(t.Elem(), within, false)
	case t.Kind() == reflect.Struct:
		s = describeStruct(t, append(slices.Clip(within), t))
	}
	if nilable := t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map; nilable && !present && s.Type != "" {
		s.Type, s.Types = "", []string{s.Type, "null"}
	}
	return s
}

func describeStruct(t reflect.Type, within []reflect.Type) *jsonschema.Schema {
	s, all := newObject(), members(t, 0, false)
	for _, m := range all {
		hides := func(other member) bool { return other.name == m.name && other.depth < m.depth }
		if s.Properties[m.name] == nil && !slices.ContainsFunc(all, hides) {
			property := describe(m.Type, within, m.omitted)
			property.Description = m.Tag.Get("help")
			addProperty(s, m.name, property, !m.omitted && !m.behindPointer)
		}
	}
	return s
}

// member is a field of a struct, or of one that it embeds.
type member struct {
	reflect.StructField
	name          string
	depth         int
	omitted       bool // when it is empty
	behindPointer bool
}

// members goes by JSON names, where reflect.VisibleFields would hide fields by their Go names.
func members(t reflect.Type, depth int, behindPointer bool) (all []member) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner, isPointer := f.Type, f.Type.Kind() == reflect.Pointer
		if isPointer {
			inner = inner.Elem()
		}
		switch embedded := f.Anonymous && inner.Kind() == reflect.Struct; {
		case embedded && name == "":
			all = append(all, members(inner, depth+1, behindPointer || isPointer)...)
		case name != "-" && (embedded || f.IsExported()):
			all = append(all, member{f, cmp.Or(name, f.Name), depth, strings.Contains(options, "omit"), behindPointer})
		}
	}
	return all
}
