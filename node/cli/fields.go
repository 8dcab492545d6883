package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/reference"
)

// fieldFlag gathers what was given for one field. It is a pflag.Value.
type fieldFlag struct {
	op.Field
	texts []string
	files []string
}

func (f *fieldFlag) String() string { return "" }

func (f *fieldFlag) Set(text string) error {
	f.texts = append(f.texts, text)
	return nil
}

func (f *fieldFlag) Type() string {
	if f.Field.Type == op.TypeBoolean {
		return "bool" // by which pflag's help knows that it takes no value
	}
	return string(f.Field.Type)
}

func (f *fieldFlag) flag() string { return "--" + reference.Flag(f.Name) }

func (f *fieldFlag) given() int { return len(f.texts) + len(f.files) }

func (f *fieldFlag) isList() bool {
	return f.Field.Type == op.TypeStrings || f.Field.Type == op.TypeNumbers
}

// declareSubjects gives a built-in command the --subjects of an operation's, and returns what reads it.
func declareSubjects(flags *pflag.FlagSet) func() (json.RawMessage, error) {
	f := &fieldFlag{Field: op.Field{Name: "subjects", Type: op.TypeStrings}}
	flags.Var(f, f.Name, "the people that this is about")
	return func() (json.RawMessage, error) {
		list, err := f.value()
		if err != nil {
			return nil, usagef("%s: %v", f.flag(), err)
		}
		return list, nil
	}
}

// fieldFlags are the flags of one operation.
type fieldFlags struct {
	row    *op.Row
	fields []*fieldFlag
}

func declareFields(flags *pflag.FlagSet, row *op.Row) fieldFlags {
	all := fieldFlags{row: row}
	for _, field := range row.Native.Input {
		f, name := &fieldFlag{Field: field}, reference.Flag(field.Name)
		// pflag would take a backquoted word for the name of the value.
		flag := flags.VarPF(f, name, "", strings.ReplaceAll(reference.Describe(field), "`", "'"))
		if field.Type == op.TypeBoolean {
			flag.NoOptDefVal = "true"
		}
		flags.StringArrayVar(&f.files, name+"-file", nil, "")
		flags.Lookup(name + "-file").Hidden = true
		all.fields = append(all.fields, f)
	}
	return all
}

func (all fieldFlags) named(name string) *fieldFlag {
	return all.fields[slices.IndexFunc(all.fields, func(f *fieldFlag) bool { return f.Name == name })]
}

// lacking counts the required fields, among those named, that no flag has given.
func (all fieldFlags) lacking(names []string) (count int) {
	for _, name := range names {
		if f := all.named(name); f.Required && f.given() == 0 {
			count++
		}
	}
	return count
}

// input returns the operation's JSON input, from its parsed flags and its arguments.
func (all fieldFlags) input(args []string) ([]byte, error) {
	name := reference.Command(all.row)
	usage := strings.TrimSpace("folkmoot " + name + " " + reference.Usage(all.row))
	layout := reference.LayoutOf(all.row)
	for i, arg := range layout.Args {
		// An optional argument is left out if the required ones after it need all that remain.
		if f := all.named(arg); f.given() == 0 && len(args) > 0 && (f.Required || len(args) > all.lacking(layout.Args[i+1:])) {
			taken := 1
			if f.isList() && i == len(layout.Args)-1 {
				taken = len(args)
			}
			f.texts, args = args[:taken:taken], args[taken:]
		}
	}
	for _, f := range all.fields {
		if f.Name == layout.File && f.given() == 0 && len(args) > 0 {
			f.files, args = args[:1:1], args[1:]
		}
	}
	if len(args) > 0 {
		return nil, usagef("%s has no place for the argument %.80q; quote text that has spaces, and use: %s [flags]", name, args[0], usage)
	}
	for _, f := range all.fields {
		switch {
		case f.given() == 0 && f.Required:
			return nil, usagef("%s needs %s (%s); use: %s", name, f.Name, f.Help, usage)
		case f.given() > 1 && !f.isList():
			return nil, usagef("%s is given more than once; keep one", f.flag())
		}
	}

	var members [][]byte
	for _, f := range all.fields {
		if f.given() == 0 {
			continue
		}
		value, err := f.value()
		if err != nil {
			return nil, usagef("%s: %v", f.flag(), err)
		}
		members = append(members, fmt.Appendf(nil, "%q:%s", f.Name, value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func (f *fieldFlag) value() (json.RawMessage, error) {
	if slices.ContainsFunc(f.texts, func(text string) bool { return !utf8.ValidString(text) }) {
		return nil, errNotText
	}
	texts := f.texts
	for _, path := range f.files {
		text, err := readText(path, maxInputFileBytes)
		if err != nil {
			return nil, err
		}
		switch line := strings.Trim(text, "\n"); {
		case f.Field.Type == op.TypeStrings:
			text += "\n" // an item to a line, even if there is one and it has a comma
		case !strings.Contains(line, "\n"):
			text = line
		}
		texts = append(texts, text)
	}
	if f.isList() {
		return f.encodeList(texts)
	}
	return encode(f.Field.Type, texts[0])
}

func encode(fieldType op.FieldType, text string) (json.RawMessage, error) {
	trimmed := strings.TrimSpace(text)
	switch fieldType {
	case op.TypeBoolean:
		set, err := strconv.ParseBool(strings.ToLower(trimmed))
		if err != nil {
			return nil, fmt.Errorf("%.40q is neither true nor false", text)
		}
		return strconv.AppendBool(nil, set), nil
	case op.TypeInteger:
		n, err := strconv.ParseInt(trimmed, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a whole number", text)
		}
		return strconv.AppendInt(nil, n, 10), nil
	case op.TypeNumber:
		n, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("%.40q is not a number", text)
		}
		return json.Marshal(n)
	case op.TypeJSON, op.TypeObjects:
		var raw json.RawMessage
		err := json.Unmarshal([]byte(text), &raw)
		if err == nil {
			return raw, nil
		}
		if strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
			return nil, fmt.Errorf(`it starts like JSON but is not (%w); mend it, or to pass text write it as a JSON string, '"like this"'`, err)
		}
	}
	return op.Encode(text), nil
}

// jsonStrings matches the start of a JSON array of strings.
var jsonStrings = regexp.MustCompile(`^\[\s*("|\]$)`)

// encodeList joins texts that are each a JSON array, or items parted by lines or, on one line, by commas.
func (f *fieldFlag) encodeList(texts []string) (json.RawMessage, error) {
	itemType := op.TypeString
	if f.Field.Type == op.TypeNumbers {
		itemType = op.TypeNumber
	}
	items := []json.RawMessage{}
	for _, text := range texts {
		// A path may start with a bracket of its own, as [slug]/page.tsx does.
		if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") && (f.Name != "paths" || jsonStrings.MatchString(start)) {
			var listed []json.RawMessage
			if err := json.Unmarshal([]byte(text), &listed); err != nil {
				return nil, fmt.Errorf("it starts like a JSON array but is not one (%w)", err)
			}
			items = append(items, listed...)
			continue
		}
		if f.Name == "subjects" && !strings.Contains(text, "\n") {
			if err := op.CheckSubjectList(text); err != nil {
				return nil, err
			}
		}
		for _, part := range splitItems(text) {
			if part = strings.TrimSpace(part); part == "" {
				continue
			}
			item, err := encode(itemType, part)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	}
	return json.Marshal(items)
}

// splitItems cuts at line breaks if there are any, or else at the commas that are outside a glob's braces.
func splitItems(text string) []string {
	if strings.Contains(text, "\n") {
		return strings.Split(text, "\n")
	}
	var items []string
	start, depth := 0, 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			items, start = append(items, text[start:i]), i+1
		}
	}
	return append(items, text[start:])
}
