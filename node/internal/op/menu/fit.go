package menu

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
)

// hostFields are added to a tool's arguments by a host, for its own use. Gemini CLI orders calls by wait_for_previous.
var hostFields = []string{"wait_for_previous"}

var (
	numberPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	wholePattern  = regexp.MustCompile(`^(-?[0-9]+)\.0+$`)
)

// Fit returns a model's arguments in the types that the schema wants, and without a host's own fields.
// It changes only a value that the schema refuses and that has one reading, such as "5" for a number.
// All else is left as it came, for the operation to judge.
func Fit(s *jsonschema.Schema, arguments []byte) []byte {
	return op.RewriteFields(arguments, func(name string, value []byte) []byte {
		if property := s.Properties[name]; property != nil {
			return fitValue(property, value)
		} else if slices.Contains(hostFields, name) {
			return nil
		}
		return value
	})
}

func fitValue(s *jsonschema.Schema, value []byte) []byte {
	switch given := typeOf(value); {
	case given == "null":
	case given == "object" && s.Properties != nil:
		return Fit(s, value)
	case given == "array" && takes(s, "array") && !takes(s, "object"): // the items of users' own JSON stay as they are
		return fitItems(s.Items, value)
	case given == "number" && takes(s, "integer"):
		return wholePattern.ReplaceAll(value, []byte("$1"))
	case takes(s, given):
	case given == "string":
		return fitString(s, value)
	case given == "number" && takes(s, "string"):
		return op.Encode(string(value))
	case given != "boolean" && takes(s, "array"):
		return fitItems(s.Items, listOf(value))
	}
	return value
}

// fitString reads a string that stands where the schema takes none.
func fitString(s *jsonschema.Schema, value []byte) []byte {
	var text string
	_ = json.Unmarshal(value, &text) // it is valid
	inner := bytes.TrimSpace([]byte(text))
	switch word := strings.ToLower(string(inner)); {
	case takes(s, "boolean") && (word == "true" || word == "false"):
		return []byte(word)
	case (takes(s, "number") || takes(s, "integer")) && numberPattern.Match(inner):
		return fitValue(s, inner)
	case json.Valid(inner) && (inner[0] == '[' || inner[0] == '{') && takes(s, typeOf(inner)):
		return fitValue(s, inner)
	case takes(s, "array") && !mayBeSeveral(word):
		return fitItems(s.Items, listOf(value))
	}
	return value
}

// mayBeSeveral reports whether a text could be a list in some other notation. To take "a.go, b.go" for one path would lock neither file.
func mayBeSeveral(text string) bool {
	return strings.ContainsAny(text, ",\n") || strings.HasPrefix(text, `["`) || strings.HasPrefix(text, "['") || text == "null"
}

func fitItems(s *jsonschema.Schema, list []byte) []byte {
	var items []json.RawMessage
	if s == nil || len(list) > op.MaxListBytes || json.Unmarshal(list, &items) != nil {
		return list
	}
	changed := false
	for i, item := range items {
		items[i] = fitValue(s, item)
		changed = changed || !bytes.Equal(items[i], item)
	}
	if !changed {
		return list
	}
	return op.Encode(items)
}

func listOf(item []byte) []byte { return slices.Concat([]byte("["), item, []byte("]")) }

func takes(s *jsonschema.Schema, name string) bool {
	return s.Type == name || slices.Contains(s.Types, name)
}

// typeOf returns JSON Schema's name for the type of a valid value.
func typeOf(value []byte) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}
