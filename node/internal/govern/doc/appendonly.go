package doc

import (
	"cmp"
	"slices"
	"strings"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// keepGoals applies the append-only rule to a change. It dates the goals
// that are ticked off, and strikes out those that an approved proposal leaves out.
func (l *lens) keepGoals(old, next markdown.Outline, s stamp) (markdown.Outline, error) {
	kept := l.keptGoals(old)
	if err := l.keepsLines(old, next, kept); err != nil || len(kept) == 0 {
		return next, err
	}
	given := l.keptGoals(next)
	successors, places := successorsOf(kept, given), l.newPlacer(old, next, given)

	var patches, dates []patch
	for i, was := range kept {
		now := successors[i]
		switch {
		case !l.proposing && (now == nil || now.State != was.State && (was.State != goalOpen || now.State != goalDone)):
			return next, op.Denied("%s is append-only, so the goal %.200q cannot be removed, reworded or reopened; tick it off with goal.done, or have it superseded through proposal.open",
				l.path, was.Text)
		case now == nil && was.State == goalOpen:
			patches = append(patches, places.restore(was.became(goalSuperseded, s)))
			continue
		case now == nil:
			patches = append(patches, places.restore(was))
			continue
		case was.State != goalOpen:
			dates = append(dates, patch{now.start, now.end, old.Text[was.start:was.end]})
		case now.State != goalOpen:
			dates = append(dates, patch{now.start, now.end, now.became(now.State, s).markdown()})
		}
		places.passed[now.block] = now.end
	}
	text := patched(next.Text, slices.Concat(patches, dates))
	if text == next.Text {
		return next, nil
	}

	next, err := parse(text)
	if err == nil && len(l.keptGoals(next)) != len(given)+len(patches) {
		err = op.Invalid("the content leaves no place for the goals that it supersedes; keep their section, and close its code fence or HTML")
	}
	return next, err
}

// successorsOf returns what has become of each old goal, or nil. Of goals with one text, those whose
// state is the same are paired first. An open goal with the text of a closed one is a new goal.
func successorsOf(old, given []goal) []*goal {
	unpaired := map[[2]string][]*goal{}
	for i, g := range given {
		unpaired[[2]string{g.Text, g.State}] = append(unpaired[[2]string{g.Text, g.State}], &given[i])
	}
	successors := make([]*goal, len(old))
	for _, state := range []string{"", goalDone, goalSuperseded} {
		for i, was := range old {
			key := [2]string{was.Text, cmp.Or(state, was.State)}
			if rest := unpaired[key]; successors[i] == nil && len(rest) > 0 {
				successors[i], unpaired[key] = rest[0], rest[1:]
			}
		}
	}
	return successors
}

func (l *lens) isKept(b markdown.Block) bool {
	s := spotOf(b)
	return l.check(contract.Read, s).KeptWhole && l.changes(s).Allowed // judge guards the rest
}

func (l *lens) keptGoals(o markdown.Outline) []goal {
	kept := make([]bool, len(o.Blocks))
	for i, b := range o.Blocks {
		kept[i] = l.isKept(b)
	}
	if !slices.Contains(kept, true) {
		return nil
	}
	return slices.DeleteFunc(goalsOf(o), func(g goal) bool { return !kept[g.block] })
}

// keepsLines checks that the lines which are not goals are all still there, in order. An approved proposal may change them.
func (l *lens) keepsLines(old, next markdown.Outline, goals []goal) error {
	isGoal := map[int]bool{}
	for _, g := range goals {
		isGoal[g.line] = true
	}
	var kept strings.Builder
	for _, b := range next.Blocks {
		if l.isKept(b) {
			kept.WriteString(b.Text)
		}
	}
	rest := kept.String()
	for _, b := range old.Blocks {
		if l.proposing || !l.isKept(b) {
			continue
		}
		at := b.Start
		for line := range strings.Lines(b.Text) {
			wanted, found := strings.TrimRight(line, " \t\n"), isGoal[at]
			for found = found || wanted == ""; !found && rest != ""; {
				end := markdown.LineEnd(rest, 0)
				found, rest = strings.TrimRight(rest[:end], " \t\n") == wanted, rest[end:]
			}
			if at += len(line); !found && b.Closed {
				return l.refusal()
			} else if !found {
				return op.Denied("%s is append-only, so the line %.200q cannot be changed or removed; add to it, or use proposal.open",
					l.path, wanted)
			}
		}
	}
	return nil
}
