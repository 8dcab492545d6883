// Package typed generates the parts of the Python and TypeScript clients that come from the operation table.
// The hand-written parts are in packaging/clients.
package typed

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"text/template"

	"folkmoot/node/internal/op"
)

//go:embed templates/*.tmpl
var templates embed.FS

// outputs gives each file's template, by its path below packaging/clients.
var outputs = map[string]string{
	"python/folkmoot/_operations.py": "operations.py.tmpl",
	"python/folkmoot/errors.py":      "errors.py.tmpl",
	"python/folkmoot/types.py":       "types.py.tmpl",
	"typescript/src/errors.d.ts":     "errors.d.ts.tmpl",
	"typescript/src/errors.js":       "errors.js.tmpl",
	"typescript/src/operations.d.ts": "operations.d.ts.tmpl",
	"typescript/src/operations.js":   "operations.js.tmpl",
	"typescript/src/types.d.ts":      "types.d.ts.tmpl",
}

// Generate returns the files, by their paths below packaging/clients.
func Generate(rows []*op.Row) (map[string][]byte, error) {
	described, err := describe(rows)
	if err != nil {
		return nil, err
	}
	functions := template.FuncMap{"quote": quote, "pascal": pascal, "methods": methods}
	maps.Copy(functions, pythonFunctions)
	maps.Copy(functions, typeScriptFunctions)
	all, err := template.New("").Funcs(functions).ParseFS(templates, "templates/*.tmpl")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for path, name := range outputs {
		var text bytes.Buffer
		if err := all.ExecuteTemplate(&text, name, described); err != nil {
			return nil, err
		}
		files[path] = text.Bytes()
	}
	return files, nil
}

// quote returns a string literal of both languages.
func quote(text any) string {
	var literal strings.Builder
	encoder := json.NewEncoder(&literal)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fmt.Sprint(text)) // a string cannot fail
	return strings.TrimSpace(literal.String())
}

// pascal turns task.add or not_found into TaskAdd or NotFound.
func pascal(name any) (joined string) {
	for word := range strings.FieldsFuncSeq(fmt.Sprint(name), func(r rune) bool { return r == '.' || r == '_' }) {
		joined += strings.ToUpper(word[:1]) + word[1:]
	}
	return joined
}

// literals lists a field's choices.
func literals(choices []any, separator string) string {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = quote(choice)
	}
	return strings.Join(quoted, separator)
}
