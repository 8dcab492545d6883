package render

import (
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

const maxCellRunes = 60

// Table prints rows in columns, under a header unless that is nil. It makes
// each cell safe, and shortens the long ones.
func Table(w io.Writer, header []string, rows [][]string) error {
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = shorten(Safe(shorten(cell))) // the first spares escaping a large value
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

func shorten(cell string) string {
	if utf8.RuneCountInString(cell) <= maxCellRunes {
		return cell
	}
	end := 0
	for range maxCellRunes - 1 {
		_, size := utf8.DecodeRuneInString(cell[end:])
		end += size
	}
	return cell[:end] + "…"
}
