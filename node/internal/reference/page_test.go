package reference_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/reference"
)

const introduction = `# Reference

<!-- Generated from the operation table by: go test ./node/internal/reference -rewrite -->

Every [operation](#operations), every [kind of error](#errors) and every [Redis command](#redis-commands).
An operation takes one JSON object and returns one, through any door:

| Door | Call |
|---|---|
| [HTTP](http.md) | ~POST /v1/pattern.promote~ with the body ~{"id":"pat_1"}~ |
| Redis protocol | ~PATTERN.PROMOTE '{"id":"pat_1"}'~ |
| [Command line](cli.md) | ~folkmoot pattern promote pat_1~ |

A duration is ~"90s"~, ~"24h"~, ~"7d"~ or a number of seconds. A time is RFC 3339, in UTC. An input also takes a date alone.
A ~json~ field takes any JSON value, and gives it back as it came.
`

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.printf("| %s ", cellEscaper.Replace(cell))
	}
	p.printf("|\n")
}

func (p *page) header(cells ...string) {
	p.printf("\n")
	p.row(cells...)
	p.printf("%s|\n", strings.Repeat("|---", len(cells)))
}

func code(text string) string { return "`" + text + "`" }

// markdown returns the reference page.
func markdown(catalog *op.Catalog) string {
	var operations []*op.Row
	commands := map[string][]*op.Row{}
	for _, row := range catalog.Rows {
		if row.Native != nil {
			operations = append(operations, row)
		} else {
			commands[redisproto.SyntaxOf(row).Group] = append(commands[redisproto.SyntaxOf(row).Group], row)
		}
	}

	var p page
	p.printf("%s\n## Operations\n", strings.ReplaceAll(introduction, "~", "`"))
	p.header("Operation", "Tier", "")
	for _, row := range operations {
		p.row(fmt.Sprintf("[%s](#%s)", code(row.Name), strings.ReplaceAll(row.Name, ".", "")), tier(row), row.Help)
	}
	for _, row := range operations {
		p.operation(row)
	}

	p.printf("\n## Errors\n")
	p.header("Kind", "HTTP status", "Redis prefix", "Meaning")
	for _, kind := range op.Kinds {
		p.row(code(string(kind.Kind)), fmt.Sprint(kind.HTTPStatus), code(kind.RedisPrefix), kind.Meaning)
	}

	p.printf("\n## Redis commands\n\nA command that is not listed here is refused.\n")
	for _, group := range slices.Sorted(maps.Keys(commands)) {
		p.printf("\n### %s\n", group)
		p.header("Command", "Tier", "Access", "")
		for _, row := range commands[group] {
			p.row(code(strings.ToUpper(strings.ReplaceAll(row.Name, "|", " "))), tier(row), access(row), row.Help)
		}
	}
	return p.String()
}

func (p *page) operation(row *op.Row) {
	p.printf("\n### %s\n\n%s\n\nA %s. It needs %s.\n", row.Name, row.Help, access(row), reference.Needs(row))
	p.printf("\n```sh\n%s\n```\n", strings.TrimSpace("folkmoot "+reference.Command(row)+" "+reference.Usage(row)))
	if len(row.Native.Input) > 0 {
		p.header("Input", "Type", "Required", "")
	}
	for _, f := range row.Native.Input {
		required := ""
		if f.Required {
			required = "yes"
		}
		p.row(code(f.Name), string(f.Type), required, reference.Describe(f))
	}
	if len(row.Native.Output) == 0 {
		p.printf("\nThe result is `{}`.\n")
		return
	}
	p.printf("\nThe result has %s.\n", results(row.Native.Output))
}

func results(fields []op.Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		if names[i] = code(f.Name); f.Fields != nil {
			names[i] += " (each with " + results(f.Fields) + ")"
		}
	}
	return strings.Join(names, ", ")
}

func tier(row *op.Row) string {
	if row.Human {
		return "human " + row.Tier.String()
	}
	return row.Tier.String()
}

func access(row *op.Row) string {
	if row.Writes {
		return "write"
	}
	return "read"
}
