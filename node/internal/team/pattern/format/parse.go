// Package format writes a library as JSON, YAML or Python, and reads the first
// two. All go through one tree, yaml.Node, which keeps the order of keys, the
// spelling of numbers and the line of each value.
package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format is a way to write a library down.
type Format string

// The formats.
const (
	JSON   Format = "json"
	YAML   Format = "yaml"
	Python Format = "python"
)

// Version is that of the file's layout.
const Version = 1

// maxDepth leaves room for the layout around the deepest context.
const maxDepth = 110

const (
	stringTag = "!!str"
	intTag    = "!!int"
	floatTag  = "!!float"
	boolTag   = "!!bool"
	nullTag   = "!!null"
	timeTag   = "!!timestamp"
	mergeTag  = "!!merge"
)

var startsAsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)

// Read decodes a file's patterns. With no format given, the text shows which it is.
func Read[Pattern any](f Format, text string) ([]Pattern, error) {
	root, err := parse(f, strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return nil, err
	}
	// The version comes first, since a later one may have fields that this one lacks.
	if v := lookUp(root, "format_version"); v != nil && wholeNumber(v) != strconv.Itoa(Version) {
		return nil, at(v, "format_version is %.20q, and this Folkmoot reads only %d; upgrade it", v.Value, Version)
	}
	var file struct {
		Version  int       `json:"format_version,omitempty"`
		Next     string    `json:"next,omitempty"`
		Patterns []Pattern `json:"patterns"`
	}
	switch {
	case root.Kind == yaml.SequenceNode:
		err = decodeInto(root, &file.Patterns)
	case lookUp(root, "id") != nil:
		file.Patterns = make([]Pattern, 1)
		err = decodeInto(root, &file.Patterns[0])
	case root.Kind == yaml.ScalarNode:
		err = errors.New("the content is a single word or line; pass the text of a library file, not its name")
	default:
		err = decodeInto(root, &file)
	}
	return file.Patterns, err
}

func parse(f Format, text string) (*yaml.Node, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("the file has NUL bytes, as UTF-16 does; save it as UTF-8")
	}
	if strings.HasPrefix(text, pythonHead) {
		return nil, errors.New("a Python export cannot be imported; export the library as json or yaml")
	}
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case !malformed: // YAML means the same by it, but lacks some of its escapes
		return parseJSON(text)
	case f == JSON || f == "" && startsAsJSON.MatchString(text):
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return nil, fmt.Errorf("line %d: the file is not valid JSON (%w); mend it, or pass format yaml if it is YAML", line, err)
	}
	return parseYAML(text)
}

// jsonToken splits text that is known to be valid JSON. json.Decoder does so at a tenth of the speed.
func jsonToken(text string) string {
	if text[0] != '"' {
		if end := strings.IndexAny(text, "[]{},: \t\r\n"); end >= 0 {
			return text[:max(end, 1)]
		}
		return text
	}
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return text[:end+1]
}

// parseJSON takes valid JSON.
func parseJSON(text string) (*yaml.Node, error) {
	open, line := []*yaml.Node{{}}, 1
	for text != "" {
		token := jsonToken(text)
		text = text[len(token):]
		switch token[0] {
		case '\n':
			line++
		case ' ', '\t', '\r', ',', ':':
		case ']', '}':
			open = open[:len(open)-1]
		default:
			n, parent := jsonNode(token), open[len(open)-1]
			n.Line, parent.Content = line, append(parent.Content, n)
			if n.Kind != yaml.ScalarNode {
				open = append(open, n)
			}
			if len(open) > maxDepth {
				return nil, at(n, "it nests more than %d levels deep; flatten it", maxDepth)
			}
		}
	}
	return open[0].Content[0], nil
}

func jsonNode(token string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: token}
	switch token[0] {
	case '{':
		n.Kind, n.Value = yaml.MappingNode, ""
	case '[':
		n.Kind, n.Value = yaml.SequenceNode, ""
	case 't', 'f':
		n.Tag = boolTag
	case 'n':
		n.Tag = nullTag
	case '"':
		n.Tag, n.Style, n.Value = stringTag, yaml.DoubleQuotedStyle, token[1:len(token)-1]
		if strings.Contains(token, `\`) {
			_ = json.Unmarshal([]byte(token), &n.Value) // it is valid
		}
	default:
		n.Tag = floatTag
	}
	return n
}

func lookUp(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func at(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// Aliases may make a document this many times its size, and this many bytes more.
const (
	maxGrowth  = 4
	spareBytes = 1 << 20
)

// parseYAML returns the root of the text's one document, with each alias replaced
// by the node that it names. It nests at most maxDepth levels.
func parseYAML(text string) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the file holds nothing")
		case errors.Is(err, io.EOF):
			w := aliasWalk{bytesLeft: maxGrowth*len(text) + spareBytes}
			return root, w.expand(root, 0)
		case err != nil:
			return nil, fmt.Errorf("the file is not valid YAML: %.300s", strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null": // as after a final ---
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts; join the two, or give each a file", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

type aliasWalk struct{ bytesLeft int }

func (w *aliasWalk) expand(n *yaml.Node, depth int) error {
	if w.bytesLeft -= 1 + len(n.Value); w.bytesLeft < 0 {
		return fmt.Errorf("line %d: aliases make the file more than %d times its size; write the values out", n.Line, maxGrowth)
	}
	if depth > maxDepth { // as an alias inside its own anchor does
		return fmt.Errorf("line %d: it nests more than %d levels deep; flatten it", n.Line, maxDepth)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if err := w.expand(n.Content[i], depth+1); err != nil {
			return err
		}
	}
	return nil
}
