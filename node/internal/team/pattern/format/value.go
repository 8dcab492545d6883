package format

import (
	"bytes"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"

	"go.yaml.in/yaml/v3"
)

type member struct{ key, value *yaml.Node }

// membersOf returns a mapping's own members, then those that it takes from others with <<.
func membersOf(n *yaml.Node) (members []member, err error) {
	var merged []*yaml.Node
	seen := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		switch key, value := n.Content[i], n.Content[i+1]; {
		case key.Kind != yaml.ScalarNode:
			return nil, at(key, "a key must be text; put it in quotes")
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == mergeTag:
			merged = append(merged, value)
		case seen[key.Value]:
			return nil, at(key, "the key %.80q appears twice; keep one", key.Value)
		default:
			members, seen[key.Value] = append(members, member{key, value}), true
		}
	}
	for _, other := range merged {
		if other.Kind != yaml.MappingNode {
			return nil, at(other, "<< takes a mapping; if it is meant as a key, put it in quotes")
		}
		taken, err := membersOf(other)
		if err != nil {
			return nil, err
		}
		for _, m := range taken {
			if !seen[m.key.Value] {
				members, seen[m.key.Value] = append(members, m), true
			}
		}
	}
	return members, nil
}

func checkTag(n *yaml.Node) error {
	switch n.Tag {
	case stringTag, intTag, floatTag, boolTag, nullTag, timeTag, mergeTag, "", "!!map", "!!seq":
		return nil
	}
	return at(n, "the tag %.80s has no meaning here; remove it, or put the text in quotes", n.Tag)
}

// appendJSON writes any value as compact JSON.
func appendJSON(out []byte, n *yaml.Node) (_ []byte, err error) {
	if err := checkTag(n); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for i := 0; i < len(n.Content) && err == nil; i++ {
			out, err = appendJSON(append(out, ","[:min(i, 1)]...), n.Content[i])
		}
		return append(out, ']'), err
	case yaml.MappingNode:
		members, err := membersOf(n)
		out = append(out, '{')
		for i := 0; i < len(members) && err == nil; i++ {
			out = append(append(out, ","[:min(i, 1)]...), quoteJSON(members[i].key.Value)...)
			out, err = appendJSON(append(out, ':'), members[i].value)
		}
		return append(out, '}'), err
	}
	text, err := scalarJSON(n)
	return append(out, text...), err
}

var (
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	looseNumber = regexp.MustCompile(`^[-+]?(\.[0-9]+|(0|[1-9][0-9]*)\.[0-9]*)([eE][-+]?[0-9]+)?$`) // such as .5
)

func scalarJSON(n *yaml.Node) (string, error) {
	isNumber := n.Tag == intTag || n.Tag == floatTag
	switch word := strings.ToLower(n.Value); {
	case n.Tag == nullTag:
		return "null", nil
	case n.Tag == boolTag && (word == "true" || word == "false"):
		return word, nil
	case (isNumber || n.Style == 0) && jsonNumber.MatchString(n.Value): // the parser takes a huge one for text
		return n.Value, nil
	case !isNumber && n.Tag != boolTag:
		return quoteJSON(n.Value), nil
	}
	if number, ok := finite(n.Value); ok && looseNumber.MatchString(n.Value) {
		return strconv.FormatFloat(number, 'g', -1, 64), nil
	}
	return "", at(n, "%.40s is ambiguous; put it in quotes if it is text, or write it as JSON would", n.Value)
}

func finite(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

func quoteJSON(text string) string { return string(op.Encode(text)) }

const (
	maxPythonDigits = 4300
	maxLaidOutBytes = 2 << 20
)

var surrogateEscape = regexp.MustCompile(`\\u[dD][89a-fA-F]`)

// Portable reports whether every format can lay a JSON value out and read it back.
// One that repeats a key, has half of a surrogate pair, has a number too long for
// Python or would be mostly indentation must travel as text.
func Portable(value json.RawMessage) bool {
	n, err := parseJSON(string(value))
	if err != nil || indentation(n, 4) > maxLaidOutBytes {
		return false
	}
	again, err := appendJSON(nil, n)
	return err == nil && (!bytes.ContainsRune(again, utf8.RuneError) || !surrogateEscape.Match(value))
}

// indentation is about what laying n out would add, and past any limit for a number that Python refuses.
func indentation(n *yaml.Node, depth int) int {
	if n.Tag == floatTag && len(n.Value) > maxPythonDigits {
		return maxLaidOutBytes + 1
	}
	total := 2 * depth
	for _, child := range n.Content {
		total += indentation(child, depth+1)
	}
	return total
}
