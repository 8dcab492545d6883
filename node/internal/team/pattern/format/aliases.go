package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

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
