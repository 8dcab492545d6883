package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"folkmoot/node/cli/internal/render"
)

const pageColumns = 100

// printer prints nothing once err is set, by a write that failed or by rig.fail.
type printer struct {
	w   io.Writer
	err error
}

func (p *printer) printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.w, format, args...)
	}
}

func (p *printer) heading(title string) {
	p.printf("%s\n%s\n", title, strings.Repeat("-", len(title)))
}

func (p *printer) paragraph(format string, args ...any) {
	p.wrap("", fmt.Sprintf(format, args...))
	p.end()
}

// end closes a run of steps.
func (p *printer) end() { p.printf("\n") }

// step shows one call, and what came of it.
func (p *printer) step(who *actor, operation, format string, args ...any) {
	p.wrap(fmt.Sprintf("  %-17s  %-18s  ", render.Safe(who.name), operation), fmt.Sprintf(format, args...))
}

// quote shows a document or a diff, line by line.
func (p *printer) quote(text string) {
	for line := range strings.Lines(text) {
		p.printf("      | %s\n", render.Safe(strings.TrimSuffix(line, "\n")))
	}
}

// wrap prints text, made safe, in a column to the right of margin.
func (p *printer) wrap(margin, text string) {
	line := margin
	for i, word := range strings.Fields(render.Safe(text)) {
		switch {
		case i == 0:
		case utf8.RuneCountInString(line+word) >= pageColumns:
			p.printf("%s\n", line)
			line = strings.Repeat(" ", len(margin))
		default:
			line += " "
		}
		line += word
	}
	p.printf("%s\n", line)
}

func (p *printer) table(header []string, rows [][]string) {
	var table strings.Builder
	p.err = cmp.Or(p.err, render.Table(&table, header, rows))
	for line := range strings.Lines(table.String()) {
		p.printf("  %s", line)
	}
	p.end()
}
