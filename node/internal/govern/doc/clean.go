package doc

import (
	"slices"
	"strings"
)

// without returns a text less some lines, and the headings that it still has, sorted.
// It leaves a heading where other lines stay under it, since a contract may say by it who reads those.
func without(text lined, dropped []bool) (clean string, headings []string) {
	lines, drop := strings.Split(text.Text, "\n"), slices.Clone(dropped)
	for i, b := range text.Blocks {
		first, end := text.starts[i], len(lines)
		if b.Level == 0 {
			continue
		}
		if after := text.End(i); after < len(text.Blocks) {
			end = text.starts[after]
		}
		for n := first; n < end; n++ {
			if !dropped[n] && !isBlank(lines[n]) {
				clear(drop[first : first+1+strings.Count(strings.TrimSuffix(b.Text[:b.BodyAt], "\n"), "\n")])
				headings = append(headings, b.Heading())
				break
			}
		}
	}
	slices.Sort(headings)
	keepDelimiters(lines[:strings.Count(text.Text[:text.FrontMatter], "\n")], drop)

	var kept []string
	for i, line := range lines {
		// A blank line may be all that parts two paragraphs, and the last one ends the text with a newline.
		parts := isBlank(line) && len(kept) > 0 && (!isBlank(kept[len(kept)-1]) || i == len(lines)-1)
		if !drop[i] || parts {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n"), headings
}

// keepDelimiters leaves the first and last lines of front matter if any line of it stays, which would otherwise be read as Markdown.
func keepDelimiters(frontMatter []string, drop []bool) {
	for i, line := range frontMatter {
		if !drop[i] && !isBlank(line) {
			first := slices.IndexFunc(frontMatter, func(line string) bool { return !isBlank(line) })
			drop[first], drop[len(frontMatter)-1] = false, false
			return
		}
	}
}
