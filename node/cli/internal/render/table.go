package render

import (
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

const (
	maxCellRunes = 60
	minCellRunes = 36 // a UUID
	columnGap    = 2
)

// Table prints rows in columns, under a header unless that is nil. It makes
// each cell safe, and shortens the long ones.
func Table(w io.Writer, header []string, rows [][]string) error {
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, columnGap, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, text := range row {
			cells[i] = cell(text, maxCellRunes)
		}
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\n") // to memory
	}
	_ = columns.Flush()

	var out strings.Builder
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// cell shortens twice, so that a large value is not escaped in full.
func cell(text string, runes int) string { return shorten(Safe(shorten(text, runes)), runes) }

func shorten(text string, runes int) string {
	if utf8.RuneCountInString(text) <= runes {
		return text
	}
	end := 0
	for range runes - 1 {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return text[:end] + "…"
}
