package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// quoteMark starts each line of what somebody wrote, so that it cannot pass for another result.
const quoteMark = "  | "

// recalled is one item of memory.recall.
type recalled struct {
	Kind, ID, Text, Agent, Why          string
	Status, Supersedes, Speaker, Thread string
	At                                  time.Time
	Tags, Subjects                      []string
	More                                struct {
		Operation string
		Input     map[string]string
	}
}

// Recalled prints the result of memory.recall: a paragraph for each item, with its whole text.
func (p Printer) Recalled(result []byte) error {
	var answer struct {
		Items   []recalled
		Omitted int
	}
	if err := json.Unmarshal(result, &answer); err != nil {
		return err
	}
	var out bytes.Buffer
	for i, r := range answer.Items {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintln(&out, Safe(r.heading()))
		for _, line := range SafeLines(r.Text) {
			for _, part := range wrapped(line, p.Width-len(quoteMark)) {
				fmt.Fprintln(&out, strings.TrimRight(quoteMark+part, " "))
			}
		}
		for _, fact := range [][2]string{
			{"about", strings.Join(r.Subjects, ", ")}, {"tags", strings.Join(r.Tags, ", ")}, {"thread", r.Thread},
			{"replaces", r.Supersedes}, {"why", r.Why}, {"more", r.command()},
		} {
			if fact[1] != "" {
				fmt.Fprintf(&out, "  %s: %s\n", fact[0], Safe(fact[1]))
			}
		}
	}
	if len(answer.Items)+answer.Omitted == 0 {
		out.WriteString("Nothing that you may read matches.\n")
	}
	_, err := out.WriteTo(p.Out)
	if answer.Omitted > 0 {
		p.say("%d more did not fit --max-bytes.", answer.Omitted)
	}
	p.asides(result)
	return err
}

func (r recalled) heading() string {
	parts := []string{strings.TrimSpace(r.Status + " " + r.Kind + " " + shorten(r.ID, 2*maxCellRunes))}
	if r.Speaker != "" {
		parts = append(parts, "said by "+r.Speaker)
	}
	if r.Agent != "" {
		parts = append(parts, "from "+r.Agent)
	}
	if !r.At.IsZero() {
		parts = append(parts, r.At.UTC().Format("2006-01-02 15:04 UTC"))
	}
	return strings.Join(parts, ", ")
}

// command returns the command that shows the item in full.
func (r recalled) command() string {
	if r.More.Operation == "" { // max_bytes left no room for it
		return ""
	}
	command := "folkmoot " + strings.ReplaceAll(r.More.Operation, ".", " ")
	for _, name := range slices.Sorted(maps.Keys(r.More.Input)) {
		if name != "id" {
			command += " --" + name
		}
		command += " " + shellWord(r.More.Input[name])
	}
	return command
}

// wrapped breaks a line into parts of at most so many characters, at spaces where it can. A width below one leaves it whole.
func wrapped(line string, width int) (parts []string) {
	for width > 0 && utf8.RuneCountInString(line) > width {
		end := len(string([]rune(line)[:width]))
		if space := strings.LastIndexByte(line[:end+1], ' '); space > 0 {
			end = space
		}
		parts, line = append(parts, line[:end]), strings.TrimPrefix(line[end:], " ")
	}
	return append(parts, line)
}
