package console

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"folkmoot/node/internal/spelling"
)

// None of these returns template.HTML, so all that a page shows is escaped.
var funcs = template.FuncMap{
	"dict": dict, "list": listOf, "text": text, "number": number, "percent": percent, "json": indented,
	"path": escapePath, "clip": clip, "diffLines": diffLines, "plain": plain,
	"word": word, "count": spelling.Count, "nonce": rand.Text,
	"words": strings.Fields, "where": where, "trajectoryPlot": trajectoryPlot, "calibrationPlot": calibrationPlot,
}

// dict pairs names with values, for a call or a shared part.
func dict(pairs ...any) object {
	all := object{}
	for i := 0; i+1 < len(pairs); i += 2 {
		all[text(pairs[i])] = pairs[i+1]
	}
	return all
}

func listOf(items ...any) []any { return items }

// text returns any value of a result for people: nothing for null, and a list parted by commas.
func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = text(item)
		}
		return strings.Join(items, ", ")
	case object:
		return indented(value)
	}
	return fmt.Sprint(value)
}

func word(code any) string { return spelling.Word(text(code)) }

// where returns the items of a list that have the given values under the given names.
func where(list any, pairs ...any) (found []any) {
	items, _ := list.([]any)
	for _, item := range items {
		fields, matches := item.(object)
		for name, value := range dict(pairs...) {
			matches = matches && text(fields[name]) == text(value)
		}
		if matches {
			found = append(found, item)
		}
	}
	return found
}

// number is for comparing and plotting. What is no number is zero.
func number(value any) float64 {
	n, _ := strconv.ParseFloat(text(value), 64)
	return n
}

func percent(share any) string {
	if share == nil {
		return "–"
	}
	return fmt.Sprintf("%.0f%%", 100*number(share))
}

func indented(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // the template does
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it came from JSON
	return plain(strings.TrimSpace(out.String()))
}

// plain shows the characters that would reorder or hide the text beside them, in what a person is to judge.
func plain(value any) string {
	var out strings.Builder
	for _, r := range text(value) {
		if unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && !unicode.IsSpace(r) || 0xe0000 <= r && r <= 0xe007f {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func escapePath(path any) string { return (&url.URL{Path: "/" + text(path)}).EscapedPath()[1:] }

func clip(most int, value any) string {
	whole := plain(value)
	if short := fmt.Sprintf("%.*s", most, whole); short != whole {
		return short + "…"
	}
	return whole
}

type diffLine struct{ Class, Text string }

// diffLines classes the lines of a unified diff, less its two captions.
func diffLines(diff any) (lines []diffLine) {
	_, hunks, _ := strings.Cut(plain(diff), "\n@")
	if hunks == "" {
		return nil
	}
	for line := range strings.Lines("@" + hunks) {
		class := map[byte]string{'+': "added", '-': "removed", '@': "hunk", '\\': "hunk"}[line[0]]
		if class != "hunk" {
			line = line[:1] + " " + line[1:] // or a list's dash would run into the sign
		}
		lines = append(lines, diffLine{class, strings.TrimSuffix(line, "\n")})
	}
	return lines
}
