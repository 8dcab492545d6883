package typed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/schema"
)

// api is the operation table in the terms that both languages share.
type api struct {
	Kinds      []op.KindInfo
	Records    []*record // each after those that it uses
	Operations []*operation
	Groups     []*group     // such as task
	Ungrouped  []*operation // such as whoami

	byContent map[string]*record
	names     map[string]bool
	err       error
}

type group struct {
	Name       string
	Operations []*operation
}

type operation struct {
	Name, Verb, Help string
	Writes           bool
	Secret           string // the field that a replayed result lacks
	Input, Result    *record
	Item             *shape // if the result is a page
}

// record is an object with fixed fields. It is named for where it appears, so that no name depends on the Go source.
type record struct {
	Name   string
	SameAs string // an earlier record with the same fields
	Fields []field
}

type field struct {
	Name, Help string
	Required   bool
	Shape      *shape
}

// shape is a type.
type shape struct {
	kind     string // a type of JSON Schema, "duration", "priority", "time", or "" for any JSON
	input    bool
	nullable bool
	choices  []any
	element  *shape // of an array or a map
	record   *record
}

// Only such names are put in code unquoted.
var plainName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// coreNames are what the hand-written clients have beside the operations.
var coreNames = []string{"call", "claim", "close", "items", "locked", "url"}

func describe(rows []*op.Row) (*api, error) {
	a := &api{Kinds: op.Kinds, byContent: map[string]*record{}, names: map[string]bool{}}
	for _, name := range coreNames {
		a.reserve(name)
	}
	for _, row := range rows {
		if row.Native != nil {
			a.add(row)
		}
	}
	return a, a.err
}

func (a *api) reserve(name string) {
	if a.names[name] {
		a.err = cmp.Or(a.err, fmt.Errorf("the typed clients would have two things named %s", name))
	}
	a.names[name] = true
}

func (a *api) checkPlain(name string) {
	if !plainName.MatchString(name) {
		a.err = cmp.Or(a.err, fmt.Errorf("the typed clients cannot use the name %q; keep to lower-case letters, digits and '_'", name))
	}
}

func (a *api) add(row *op.Row) {
	input, result := schema.Input(row), schema.Output(row)
	if items := result.Properties["items"]; items != nil && slices.Contains(items.Types, "array") {
		items.Type, items.Types = "array", nil // the clients turn a null here into an empty list
	}
	o := &operation{
		Name: row.Name, Verb: row.Name, Help: row.Help, Writes: row.Writes,
		Input: a.record(pascal(row.Name)+"Input", input, true), Result: a.record(pascal(row.Name)+"Result", result, false),
	}
	for _, f := range row.Native.Output {
		if i := o.Result.index(f.Name); f.Secret && i >= 0 {
			o.Secret, o.Result.Fields[i].Required = f.Name, true // the clients refuse a result without it
		}
	}
	// A result with reset must be looked at page by page.
	if has := o.Result.index; has("items") >= 0 && has("next") >= 0 && has("reset") < 0 && o.Input.index("after") >= 0 {
		o.Item = o.Result.Fields[has("items")].Shape.element
		a.reserve(row.Name + "_all")
	}
	a.reserve(row.Name)
	a.Operations = append(a.Operations, o)
	if name, verb, grouped := strings.Cut(row.Name, "."); grouped {
		g := a.group(name)
		o.Verb, g.Operations = verb, append(g.Operations, o)
	} else {
		a.Ungrouped = append(a.Ungrouped, o)
	}
	a.checkPlain(o.Verb)
}

func (a *api) group(name string) *group {
	if i := slices.IndexFunc(a.Groups, func(g *group) bool { return g.Name == name }); i >= 0 {
		return a.Groups[i]
	}
	a.checkPlain(name)
	a.reserve(name)
	a.Groups = append(a.Groups, &group{Name: name})
	return a.Groups[len(a.Groups)-1]
}

func (a *api) record(name string, s *jsonschema.Schema, input bool) *record {
	a.reserve(name)
	r := &record{Name: name}
	for _, key := range s.PropertyOrder {
		a.checkPlain(key)
		property := s.Properties[key]
		r.Fields = append(r.Fields, field{
			Name: key, Help: property.Description, Required: slices.Contains(s.Required, key),
			Shape: a.shape(name+pascal(key), property, input),
		})
	}
	content, err := json.Marshal([]any{input, s.Properties, s.Required})
	a.err = cmp.Or(a.err, err)
	if earlier := a.byContent[string(content)]; earlier != nil {
		r.SameAs = earlier.Name
	} else {
		a.byContent[string(content)] = r
	}
	a.Records = append(a.Records, r)
	return r
}

func (a *api) shape(name string, s *jsonschema.Schema, input bool) *shape {
	out := &shape{kind: s.Type, input: input, choices: s.Enum}
	switch {
	case slices.Contains(s.Types, "null"):
		out.kind, out.nullable = s.Types[0], true
	case slices.Equal(s.Types, []string{"string", "number"}):
		out.kind = "duration"
	case slices.Equal(s.Types, []string{"string", "integer"}):
		out.kind = "priority"
	case input && s.Format == "date-time":
		out.kind = "time"
	}
	switch {
	case out.kind == "array":
		out.element = a.shape(strings.TrimSuffix(name, "Items")+"Item", s.Items, input)
		out.element.choices, out.choices = slices.Concat(out.element.choices, out.choices), nil
	case out.kind == "object" && s.Properties != nil:
		out.record = a.record(name, s, input)
	case out.kind == "object":
		out.element = a.shape(name+"Value", s.AdditionalProperties, input)
	}
	return out
}

func (r *record) index(name string) int {
	return slices.IndexFunc(r.Fields, func(f field) bool { return f.Name == name })
}

// Optional reports whether every field may be left out.
func (r *record) Optional() bool {
	return !slices.ContainsFunc(r.Fields, func(f field) bool { return f.Required })
}

// pager returns the method that goes through every page. Its input has no wait, since it ends with what is there.
func (o *operation) pager() *operation {
	fields := slices.DeleteFunc(slices.Clone(o.Input.Fields), func(f field) bool { return f.Name == "wait" })
	return &operation{
		Name: o.Name, Verb: o.Verb + "_all", Help: "Yield each item of " + o.Name + ", page after page. " + o.Help,
		Input: &record{Name: o.Input.Name, Fields: fields}, Item: o.Item,
	}
}

// methods lists the operations, each followed by its pager, which has no Result.
func methods(operations []*operation) (all []*operation) {
	for _, o := range operations {
		if all = append(all, o); o.Item != nil {
			all = append(all, o.pager())
		}
	}
	return all
}
