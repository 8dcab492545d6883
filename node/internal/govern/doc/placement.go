package doc

import (
	"fmt"
	"sort"
	"strings"

	"folkmoot/node/internal/govern/markdown"
)

// placer finds places, in a proposed text, for the goals that it leaves out.
type placer struct {
	next   markdown.Outline
	given  []goal
	homes  []int       // for each old block, the block of next that takes its goals
	passed map[int]int // for a block of next, the end of the latest goal that stayed
}

// newPlacer keeps a goal under its own heading or, if that has gone, under the nearest before it that
// stays. So a proposal on one section changes no other.
func (l *lens) newPlacer(old, next markdown.Outline, given []goal) placer {
	positions, home := map[string]int{}, 0
	for i, address := range addresses(next.Blocks) {
		if l.isKept(next.Blocks[i]) {
			positions[address], home = i, i
		}
	}
	if len(given) > 0 {
		home = given[0].block
	}
	p := placer{next: next, given: given, passed: map[int]int{}}
	for i, address := range addresses(old.Blocks) {
		if at, stays := positions[address]; stays && !isEmpty(next.Blocks[at]) && !isEmpty(old.Blocks[i]) {
			home = at
		}
		p.homes = append(p.homes, home)
	}
	return p
}

// addresses tells blocks apart by all their headings, and how many before them had those.
func addresses(blocks []markdown.Block) (all []string) {
	counts := map[string]int{}
	for _, b := range blocks {
		name := spot{Headings: b.Headings}.id()
		counts[name]++
		all = append(all, fmt.Sprint(counts[name], " ", name))
	}
	return all
}

// restore puts an old goal before the first goal after those that it followed, or else at the end of its block.
func (p placer) restore(was goal) patch {
	home := p.homes[was.block]
	b := p.next.Blocks[home]
	from := max(b.Start, p.passed[home])
	if i := sort.Search(len(p.given), func(i int) bool { return p.given[i].line >= from }); i < len(p.given) && p.given[i].block == home {
		g := p.given[i]
		if bullet := p.next.Text[g.line:g.start]; len(bullet) <= maxBulletBytes && strings.TrimSpace(bullet) != "" {
			return patch{g.line, g.line, bullet + was.markdown() + "\n"}
		}
	}
	if isEmpty(b) {
		return patch{b.Start, b.Start, "- " + was.markdown() + "\n"}
	}
	end := b.Start + len(trimmed(b))
	return patch{end, end, "\n- " + was.markdown()}
}

// maxBulletBytes keeps a long indent from being copied for each goal.
const maxBulletBytes = 64
