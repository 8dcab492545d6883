package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	"folkmoot/node/corpustest"
)

// call is a line of growth/calls.txt or growth/surroundings.txt, whose comments give the format.
type call struct {
	mark     string // the word before the caller, if any
	caller   string
	template string // an operation and its input, or Redis commands
}

// parseCalls returns the paragraphs of such a file.
func parseCalls(text string) (sequences [][]call) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		var sequence []call
		for line := range strings.Lines(paragraph) {
			head, template, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if head == "" || head[0] == '#' {
				continue
			}
			space := strings.LastIndex(head, " ")
			sequence = append(sequence, call{mark: head[:max(space, 0)], caller: head[space+1:], template: template})
		}
		if sequence != nil {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// name is the operation's, or the first command's.
func (c call) name() string {
	name, _, _ := strings.Cut(c.template, " ")
	return name
}

func (c call) isOperation() bool { return c.name() == strings.ToLower(c.name()) }

func (c call) String() string {
	const width = 72
	return fmt.Sprintf("%s: %.*s", c.caller, width, c.template)
}

// variables give the values of a template's $names.
type variables struct {
	corpus  *corpustest.Corpus
	n, size int
	results map[string]any // the fields of earlier results
}

func (v *variables) expand(template string) (text string, err error) {
	text = os.Expand(template, func(name string) string {
		switch name {
		case "n":
			return fmt.Sprint(v.n)
		case "any":
			return fmt.Sprint(1 + v.corpus.IntN(v.size))
		case "words":
			return v.corpus.Text(8)
		}
		var value any = v.results
		for field := range strings.SplitSeq(name, ".") {
			if list, _ := value.([]any); len(list) > 0 && field == "0" {
				value = list[0]
			} else {
				object, _ := value.(map[string]any)
				value = object[field]
			}
		}
		if value == nil {
			err = fmt.Errorf("no earlier result has the field %s", name)
		}
		return fmt.Sprint(value)
	})
	return text, err
}

// remember keeps a result's fields, in place of earlier ones of the same names.
func (v *variables) remember(result string) error {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(result))
	decoder.UseNumber()
	err := decoder.Decode(&fields)
	maps.Copy(v.results, fields)
	return err
}

// commands returns what to send over Redis's protocol.
func (v *variables) commands(c call) (commands [][]any, _ error) {
	text, err := v.expand(c.template)
	if name, input, _ := strings.Cut(text, " "); c.isOperation() {
		return [][]any{{name, input}}, err
	}
	for command := range strings.SplitSeq(text, " ; ") {
		var args []any
		for arg := range strings.FieldsSeq(command) {
			args = append(args, arg)
		}
		commands = append(commands, args)
	}
	return commands, err
}
