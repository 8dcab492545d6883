package typed

import (
	"strings"
	"text/template"
)

var typeScriptFunctions = template.FuncMap{"tsName": typeScriptName, "tsType": typeScriptType, "tsDoc": typeScriptDoc}

// typeScriptName turns list_all into listAll.
func typeScriptName(name string) string { return name[:1] + pascal(name)[1:] }

// typeScriptType names a shape. The prefix reaches the module types.
func typeScriptType(prefix string, s *shape) (name string) {
	switch {
	case len(s.choices) > 0:
		name = literals(s.choices, " | ")
	case s.record != nil:
		name = prefix + s.record.Name
	case s.kind == "object":
		name = "Record<string, " + typeScriptType(prefix, s.element) + ">"
	case s.kind == "array" && s.input:
		name = "ReadonlyArray<" + typeScriptType(prefix, s.element) + ">"
	case s.kind == "array":
		name = "Array<" + typeScriptType(prefix, s.element) + ">"
	case s.kind == "":
		name = "unknown"
	case s.kind == "integer":
		name = "number"
	case s.kind == "string" || s.kind == "number" || s.kind == "boolean":
		name = s.kind
	default:
		name = prefix + pascal(s.kind)
	}
	if s.nullable {
		name += " | null"
	}
	return name
}

var inComment = strings.NewReplacer("*/", `*\/`, "@", "&#64;")

// typeScriptDoc returns a comment that its text can neither end nor add a tag to.
func typeScriptDoc(text string) string {
	return "/** " + inComment.Replace(strings.Join(strings.Fields(text), " ")) + " */"
}
