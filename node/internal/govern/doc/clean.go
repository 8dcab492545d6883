package doc

import (
	"cmp"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// overKept returns the blocks whose sections have a line that is not dropped.
func overKept(text lined, dropped []bool) (blocks []int) {
	for i := 1; i < len(text.Blocks); i++ {
		end := len(text.lines)
		if after := text.End(i); after < len(text.Blocks) {
			end = text.starts[after]
		}
		for n := text.starts[i]; n < end; n++ {
			if !dropped[n] && !isBlank(text.lines[n].text) {
				blocks = append(blocks, i)
				break
			}
		}
	}
	return blocks
}

// goesBy returns a test of whether the contract needs a block's heading as it is.
func goesBy(tx *op.Tx, path string) func(markdown.Block) bool {
	scope := contracts.Current(tx).Scope(contract.Target{Name: path})
	return func(b markdown.Block) bool {
		return scope.GoesBy(contract.Target{Name: path, Headings: b.Headings, Titled: b.Titled})
	}
}

// cleaned is a text less some lines.
type cleaned struct {
	Clean    string   `json:"clean"`
	Headings []string `json:"headings"` // that it still has, as they were written, sorted
	// Renamed has the new text of those that have lost their own.
	Renamed map[string]string `json:"renamed,omitempty"`
}

// without takes lines out of a text. It leaves a heading where other lines stay under it,
// which would otherwise join the section above. If the block passes renames, op.Erased is all that its heading then says.
func without(text lined, dropped []bool, renames func(block int) bool) cleaned {
	lines, drop, c := strings.Split(text.Text, "\n"), slices.Clone(dropped), cleaned{Renamed: map[string]string{}}
	for _, i := range overKept(text, dropped) {
		b, first := text.Blocks[i], text.starts[i]
		heading := drop[first : first+1+strings.Count(strings.TrimSuffix(b.Text[:b.BodyAt], "\n"), "\n")]
		clear(heading)
		if c.Headings = append(c.Headings, b.Heading()); !renames(i) {
			continue
		}
		name := op.Erased
		if b.Titled && b.Level == 1 {
			name += " title" // since one word might be a section's name
		}
		for n := 1; n < len(heading); n++ {
			heading[n] = true
		}
		lines[first], c.Renamed[b.Heading()] = strings.Repeat("#", b.Level)+" "+name, name
	}
	slices.Sort(c.Headings)
	keepDelimiters(lines[:strings.Count(text.Text[:text.FrontMatter], "\n")], drop)

	var kept []string
	for i, line := range lines {
		// A blank line may be all that parts two paragraphs, and the last one ends the text with a newline.
		parts := isBlank(line) && len(kept) > 0 && (!isBlank(kept[len(kept)-1]) || i == len(lines)-1)
		if !drop[i] || parts {
			kept = append(kept, line)
		}
	}
	c.Clean = strings.Join(kept, "\n")
	return c
}

// rename gives the headings of a write the text that they now have, in this version or else in the one before.
func (c cleaned) rename(headings []string, before cleaned) {
	for i, heading := range headings {
		renamed := before.Renamed
		if _, has := slices.BinarySearch(c.Headings, heading); has {
			renamed = c.Renamed
		}
		headings[i] = cmp.Or(renamed[heading], heading)
	}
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
