package typed

import (
	"slices"
	"strings"
	"text/template"
)

var pythonFunctions = template.FuncMap{
	"pyName": pythonName, "pyType": pythonType, "pyDoc": pythonDoc,
	"pyKeywords": func(r *record) []field { return pythonFields(r, true) },
	"pyOthers":   func(r *record) []field { return pythonFields(r, false) },
}

var pythonKeywords = strings.Fields(`and as assert async await break class continue def del elif else except finally for from
	global if import in is lambda nonlocal not or pass raise return try while with yield`)

// pythonName adds an underscore to a keyword, and to a name that every method has already.
func pythonName(name string) string {
	if slices.Contains(pythonKeywords, name) || name == "self" || name == "timeout" {
		return name + "_"
	}
	return name
}

// pythonFields parts a record's fields, since a class cannot declare one that is named as a keyword.
func pythonFields(r *record, keywords bool) []field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f field) bool { return slices.Contains(pythonKeywords, f.Name) != keywords })
}

// pythonType names a shape. The prefix reaches the module types. Built-in types go through
// their module, since a field or method named list or bool would hide them.
func pythonType(prefix string, s *shape) (name string) {
	switch {
	case len(s.choices) > 0:
		name = "Literal[" + literals(s.choices, ", ") + "]"
	case s.record != nil:
		name = prefix + s.record.Name
	case s.kind == "object":
		name = "builtins.dict[builtins.str, " + pythonType(prefix, s.element) + "]"
	case s.kind == "array" && s.input && s.element.kind == "string" && len(s.element.choices) == 0:
		name = prefix + "Strings"
	case s.kind == "array" && s.input:
		name = "Sequence[" + pythonType(prefix, s.element) + "]"
	case s.kind == "array":
		name = "builtins.list[" + pythonType(prefix, s.element) + "]"
	case s.kind == "" && s.input:
		name = prefix + "Json"
	case s.kind == "":
		name = "Any"
	case pythonScalars[s.kind] != "":
		name = "builtins." + pythonScalars[s.kind]
	default:
		name = prefix + pascal(s.kind)
	}
	if s.nullable {
		name += " | None"
	}
	return name
}

var pythonScalars = map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool"}

// pythonDoc returns a method's docstring, as one literal.
func pythonDoc(o *operation) string {
	text := o.Help + "\n\nArgs:\n"
	for _, f := range o.Input.Fields {
		text += "    " + pythonName(f.Name) + ": " + f.Help + "\n"
	}
	return quote(text + "    timeout: seconds for which to try each call (default 15 beyond any wait)")
}
