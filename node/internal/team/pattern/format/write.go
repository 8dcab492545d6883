package format

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/op"

	"go.yaml.in/yaml/v3"
)

// Item writes one pattern, as File takes it. The pattern's json tags give its fields.
func (f Format) Item(pattern any) (string, error) {
	n, err := parseJSON(string(op.Encode(pattern)))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if f != YAML {
		out.WriteString("    ")
		f.layOut(&out, n, "\n    ")
		return out.String(), nil
	}
	styleYAML(n)
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}); err != nil {
		return "", err
	}
	err = encoder.Close()
	return out.String(), err
}

// pythonHead fills the two lines on which Python looks for an encoding.
const pythonHead = "\"\"\"A Folkmoot pattern library. This module is only data.\"\"\"\n\n"

// File joins items. Next, if there is one, says where the following page starts.
func (f Format) File(items []string, next string) string {
	list := "[]"
	switch {
	case len(items) > 0 && f == YAML:
		list = "\n" + strings.TrimSuffix(strings.Join(items, ""), "\n")
	case len(items) > 0:
		list = "[\n" + strings.Join(items, ",\n") + "\n  ]"
	case f == YAML:
		list = " []"
	}
	line := func(layout string) string {
		if next == "" {
			return ""
		}
		return fmt.Sprintf(layout, next)
	}
	switch f {
	case YAML:
		return fmt.Sprintf("format_version: %d\n%spatterns:%s\n", Version, line("next: %q\n"), list)
	case Python:
		return fmt.Sprintf("%sFORMAT_VERSION = %d\n%sPATTERNS = %s\n", pythonHead, Version, line("NEXT = %q\n"), list)
	}
	return fmt.Sprintf("{\n  \"format_version\": %d,\n%s  \"patterns\": %s\n}\n", Version, line("  \"next\": %q,\n"), list)
}

// isFlat reports whether n goes on one line: it is empty, or a list of numbers.
func isFlat(n *yaml.Node) bool {
	return !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Tag != floatTag })
}

var pythonWords = map[string]string{"true": "True", "false": "False", "null": "None"}

// layOut writes JSON or Python, which differ only in their scalars.
func (f Format) layOut(out *strings.Builder, n *yaml.Node, newline string) {
	switch {
	case n.Tag == stringTag && f == Python:
		out.WriteString(strconv.Quote(n.Value)) // for UTF-8 text, each of Go's escapes is also Python's
	case n.Tag == stringTag:
		out.WriteString(quoteJSON(n.Value))
	case f == Python && pythonWords[n.Value] != "":
		out.WriteString(pythonWords[n.Value])
	case n.Kind == yaml.ScalarNode:
		out.WriteString(n.Value)
	default:
		f.layOutCollection(out, n, newline)
	}
}

func (f Format) layOutCollection(out *strings.Builder, n *yaml.Node, newline string) {
	brackets, inner := "[]", newline+"  "
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	first, between, last := inner, ","+inner, newline
	if isFlat(n) {
		first, between, last = "", ", ", ""
	}
	out.WriteString(brackets[:1] + first)
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			out.WriteString(": ")
		} else if i > 0 {
			out.WriteString(between)
		}
		f.layOut(out, child, inner)
	}
	out.WriteString(last + brackets[1:])
}

var (
	// yamlWord is what some version of YAML reads as other than text, though it starts with a letter.
	yamlWord = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
	// oldExponent is the only exponent that YAML 1.1 takes for a number's.
	oldExponent = regexp.MustCompile(`\..*[eE][-+]`)
)

// styleYAML picks for each value a style that YAML 1.1 and 1.2 read alike.
func styleYAML(n *yaml.Node) {
	for _, child := range n.Content {
		styleYAML(child)
	}
	switch {
	case n.Kind != yaml.ScalarNode && isFlat(n):
		n.Style = yaml.FlowStyle
	case n.Tag == stringTag:
		n.Style = stringStyle(n.Value)
	case n.Tag == floatTag && strings.ContainsAny(n.Value, "eE") && !oldExponent.MatchString(n.Value):
		n.Style = yaml.TaggedStyle
	default:
		n.Tag = ""
	}
}

// stringStyle asks for a style. The encoder falls back on quotes where that one cannot hold the text.
func stringStyle(text string) yaml.Style {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }):
	case strings.Contains(text, "\n"):
		// The encoder garbles a block that starts so, and editors trim one that ends so.
		if first != '\n' && first != '\t' && !strings.HasSuffix(text, "\n\n") {
			return yaml.LiteralStyle
		}
	case unicode.IsLetter(first) && !yamlWord.MatchString(text) && !strings.Contains(text, "\t"):
		return 0
	}
	return yaml.DoubleQuotedStyle
}
