package render

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

// entry is one field of a result, with what the table knows of it.
type entry struct {
	op.Field
	raw json.RawMessage
}

// entries splits a JSON object, in its own order. A field from a later version counts as JSON.
func entries(object []byte, known []op.Field) []entry {
	var all []entry
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		key, _ := decoder.Token()
		name, _ := key.(string)
		e := entry{Field: op.Field{Name: name, Type: op.TypeJSON}}
		if i := slices.IndexFunc(known, func(f op.Field) bool { return f.Name == name }); i >= 0 {
			e.Field = known[i]
		}
		if err = decoder.Decode(&e.raw); err == nil {
			all = append(all, e)
		}
	}
	return all
}

// listedAsides are the lists that are shown a line to an item, with the word that starts each line.
var listedAsides = map[string]string{"warnings": "warning", "unmatched": "unmatched"}

func (e entry) isAside() bool {
	return e.Name == "notice" || e.Name == "warning" || listedAsides[e.Name] != ""
}

func (e entry) isString() bool { return e.raw[0] == '"' }

// text returns the value as people read it. It is not yet safe.
func (e entry) text() string {
	var text string
	var list []string
	switch {
	case e.isString() && json.Unmarshal(e.raw, &text) == nil:
		return text
	case e.Type == op.TypeStrings && json.Unmarshal(e.raw, &list) == nil:
		return strings.Join(list, ", ")
	case e.Type != op.TypeJSON && string(e.raw) == "null":
		return ""
	}
	return string(SafeJSON(e.raw))
}

// brief is text for a table, where null is nothing and a time is in whole seconds.
func (e entry) brief() string {
	var at time.Time
	switch {
	case string(e.raw) == "null":
		return ""
	case e.Type == op.TypeTime && json.Unmarshal(e.raw, &at) == nil:
		return at.Format(time.RFC3339)
	}
	return e.text()
}

// block returns the whole value, safe, with each later line indented so that it cannot pass for a field.
func (e entry) block(indent string) string {
	return strings.Join(SafeLines(e.text()), "\n"+indent) + "\n"
}
