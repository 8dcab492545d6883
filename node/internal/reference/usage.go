// Package reference describes the operation table to people, for the command line's help. Its tests write docs/reference.md.
package reference

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Command returns the words of a native operation's command, such as "pattern promote".
func Command(row *op.Row) string {
	if row.Name == "console.link" {
		return "console" // a built-in command, which makes the link whole
	}
	return strings.ReplaceAll(row.Name, ".", " ")
}

// Flag returns the name of a field's flag, without its dashes.
func Flag(field string) string { return strings.ReplaceAll(field, "_", "-") }

// Usage returns what follows the command: its arguments, and the flags that it needs.
func Usage(row *op.Row) string {
	switch row.Name { // their commands work on a file, a page at a time
	case "audit.export", "audit.prune":
		return "FILE"
	case "audit.verify":
		return "[FILE]"
	}
	var words []string
	layout := LayoutOf(row)
	for _, name := range layout.Args {
		if isRequired(row, name) {
			words = append(words, strings.ToUpper(name))
		} else {
			words = append(words, "["+strings.ToUpper(name)+"]")
		}
	}
	if layout.File != "" {
		words = append(words, "FILE")
	}
	for _, f := range row.Native.Input {
		switch {
		case !f.Required || slices.Contains(layout.Args, f.Name) || f.Name == layout.File:
		case f.Type == op.TypeBoolean: // a switch takes no separate value
			words = append(words, "--"+Flag(f.Name)+"[=false]")
		default:
			words = append(words, "--"+Flag(f.Name), strings.ToUpper(f.Name))
		}
	}
	return strings.Join(words, " ")
}

// Needs says who may call a row, as in "the steward tier, and a human".
func Needs(row *op.Row) string {
	needs := "the " + row.Tier.String() + " tier"
	if row.Human {
		needs += ", and a human"
	}
	for _, only := range row.OpenTo {
		needs += ", or only: " + string(only)
	}
	return needs
}

// Describe returns a field's help, with its choices unless the help names them all.
func Describe(f op.Field) string {
	if slices.ContainsFunc(f.Choices, func(choice string) bool { return !strings.Contains(f.Help, choice) }) {
		return f.Help + " (" + strings.Join(f.Choices, ", ") + ")"
	}
	return f.Help
}
