package contract

import (
	"fmt"
	"strings"
	"unicode"
)

// Diagram returns the whole contract as a Mermaid flowchart. Its nodes are numbered, so no name is read as syntax.
func (c *Contract) Diagram() string {
	var chart prose
	chart.line("flowchart TD")
	roles := map[string]string{}
	for i, r := range c.roles {
		roles[r.Name] = fmt.Sprintf("role%d", i)
		if r.Human {
			chart.line(`  %s(["%s (human)"])`, roles[r.Name], mermaidText(r.Name))
		} else {
			chart.line(`  %s("%s")`, roles[r.Name], mermaidText(r.Name))
		}
	}
	resources := map[string]string{}
	node := func(r Resource) string {
		if resources[r.String()] == "" {
			resources[r.String()] = fmt.Sprintf("item%d", len(resources))
			chart.line(`  %s[/"%s"/]`, resources[r.String()], mermaidText(r.String()))
		}
		return resources[r.String()]
	}
	for _, r := range c.roles {
		role := roles[r.Name]
		if parent := c.byName[r.Parent]; parent != nil {
			chart.line("  %s ==>|parent of| %s", roles[r.Parent], role)
			if parent.Output.line != 0 {
				chart.line("  %s -->|read by| %s", node(parent.Output), role)
			}
		}
		if r.Decider != "" && r.Decider != r.Name {
			chart.line("  %s -.->|decides for| %s", roles[r.Decider], role)
		}
		for _, res := range r.Reads {
			if res.kind.ReadOnly() { // no edge from a writer would show it
				chart.line("  %s -->|read by| %s", node(res), role)
			}
		}
		for _, res := range r.Writes {
			chart.line("  %s -->|writes| %s", role, node(res))
		}
		for _, res := range r.Appends {
			chart.line("  %s -->|appends to| %s", role, node(res))
		}
		if r.Output.line != 0 {
			chart.line("  %s -->|output| %s", role, node(r.Output))
		}
	}
	return chart.String()
}

// mermaidText writes as an entity whatever Mermaid could take for syntax, Markdown or HTML, even between quotes.
func mermaidText(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '/' || (r == '.' || r == '-') && i > 0:
			out.WriteRune(r)
		default: // a space too, since any line that has "direction TB" is a statement
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
