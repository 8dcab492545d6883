// Package schema describes the input and result of a native operation in JSON Schema (2020-12).
package schema

import (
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
