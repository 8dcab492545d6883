package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

// Printer prints the results of operations.
type Printer struct {
	Out io.Writer
	// Aside takes what is meant for a person and is not the result, so that a pipe gets the result alone.
	Aside io.Writer
	// Width is the terminal's, or zero if a table may be as wide as it likes.
	Width int
	// Columns, if set, are the only fields that a table shows, in this order.
	Columns []string
}

// Result prints a result, whose fields are described by known.
func (p Printer) Result(result []byte, known []op.Field) error {
	var lines, lists []entry
	next := ""
	for _, e := range entries(result, known) {
		switch {
		case e.isAside():
		case e.Name == "next":
			next = e.text()
		case e.Type == op.TypeObjects:
			lists = append(lists, e)
		default:
			lines = append(lines, e)
		}
	}

	var out bytes.Buffer
	switch {
	case len(lines)+len(lists) == 0:
		out.WriteString("ok\n")
	case len(lines) == 1 && len(lists) == 0 && lines[0].isString():
		out.WriteString(lines[0].block(""))
	default:
		writeLines(&out, lines)
	}
	var hidden []string
	for _, list := range lists {
		if out.Len() > 0 {
			out.WriteString("\n")
		}
		hidden = append(hidden, p.writeList(&out, list)...)
	}
	_, err := out.WriteTo(p.Out)

	if hidden != nil {
		p.say("Too wide to show: %s. --json has them.", Safe(strings.Join(hidden, ", ")))
	}
	p.sayNext(next)
	p.asides(result)
	return err
}

// Field prints one field of a result, bare: a string as text, and anything else as JSON.
func (p Printer) Field(result []byte, name string) (err error) {
	for _, e := range entries(result, nil) {
		if e.Name == name {
			_, err = io.WriteString(p.Out, e.block(""))
		}
	}
	p.asides(result)
	return err
}

// Text prints the field that a result in essence is: safely on a terminal, and elsewhere byte for byte.
func (p Printer) Text(result []byte, name string, terminal bool) (err error) {
	next := ""
	for _, e := range entries(result, nil) {
		switch {
		case e.Name == "next":
			next = e.text()
		case e.Name == name && terminal:
			_, err = io.WriteString(p.Out, e.block(""))
		case e.Name == name:
			_, err = io.WriteString(p.Out, e.text())
		}
	}
	p.sayNext(next)
	p.asides(result)
	return err
}

func (p Printer) sayNext(next string) {
	if next != "" {
		p.say("Next page: --after %s", shellWord(next))
	}
}

func (p Printer) asides(result []byte) {
	for _, e := range entries(result, nil) {
		var several []string
		if word := listedAsides[e.Name]; word != "" && json.Unmarshal(e.raw, &several) == nil {
			for _, text := range several {
				p.say("%s: %s", word, Safe(text))
			}
		} else if text := e.text(); e.isAside() && text != "" {
			p.say("%s: %s", e.Name, Safe(text))
		}
	}
}

func (p Printer) say(format string, args ...any) { _, _ = fmt.Fprintf(p.Aside, format+"\n", args...) }

func writeLines(out *bytes.Buffer, lines []entry) {
	lines = slices.DeleteFunc(lines, func(e entry) bool { return e.text() == "" && e.Type != op.TypeJSON })
	width := 0
	for _, e := range lines {
		width = max(width, len(e.Name)+2)
	}
	for _, e := range lines {
		fmt.Fprintf(out, "%-*s%s", width, Safe(e.Name)+":", e.block(strings.Repeat(" ", width)))
	}
}

// writeList leaves out the columns that are empty throughout, and returns those that did not fit.
func (p Printer) writeList(out *bytes.Buffer, list entry) (hidden []string) {
	var items []json.RawMessage
	if json.Unmarshal(list.raw, &items) != nil || len(items) == 0 {
		fmt.Fprintf(out, "No %s.\n", list.Name)
		return nil
	}
	var names []string
	for _, f := range list.Fields {
		names = append(names, f.Name)
	}
	cellRunes := maxCellRunes
	if p.Width > 0 {
		cellRunes = min(max(p.Width/3, minCellRunes), maxCellRunes)
	}
	columns := map[string][]string{}
	for i, item := range items {
		for _, e := range entries(item, list.Fields) {
			text := e.brief()
			if text == "" {
				continue
			}
			if !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
			if columns[e.Name] == nil {
				columns[e.Name] = slices.Repeat([]string{"-"}, len(items))
			}
			columns[e.Name][i] = cell(text, cellRunes)
		}
	}

	if len(p.Columns) > 0 {
		names = p.Columns
	}
	rows, used := make([][]string, 1+len(items)), 0
	for _, name := range names {
		if columns[name] == nil {
			continue
		}
		column, width := append([]string{strings.ToUpper(name)}, columns[name]...), 0
		for _, text := range column {
			width = max(width, utf8.RuneCountInString(text))
		}
		if p.Width > 0 && used > 0 && used+width > p.Width {
			hidden = append(hidden, name)
			continue
		}
		used += width + columnGap
		for i, text := range column {
			rows[i] = append(rows[i], text)
		}
	}
	_ = Table(out, nil, rows) // to memory
	return hidden
}

var plainWord = regexp.MustCompile(`^[\w.,:/@+-]+$`)

// shellWord quotes text so that it is safe to paste into a shell.
func shellWord(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case Safe(text) == text:
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return "$'" + Safe(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text)) + "'"
}

// SafeJSON returns the same JSON value, with the characters escaped that JSON allows and a terminal acts on.
func SafeJSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r >= unicode.MaxASCII && isUnsafe(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
