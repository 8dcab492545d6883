package doc

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

type goalResult struct {
	goal
	Path    string `json:"path"`
	Version int    `json:"version"`
	op.About
}

var addGoalOp = op.Write(op.Spec{
	Name: "goal.add",
	Help: "Add a goal to the checklist at the end of a document or section.",
	Tier: tiers.Contributor, Adds: true, Resource: "doc:path",
}, addGoal)

type addGoalInput struct {
	editInput
	Text string `json:"text" max:"4096" help:"the goal, on one line"`
}

func addGoal(tx *op.Tx, in addGoalInput) (out goalResult, err error) {
	text := strings.Join(strings.Fields(in.Text), " ")
	if err := checkEncoding(text); err != nil {
		return out, err
	}
	v, err := write(tx, in.editInput, func(seen string) (string, error) {
		next := endLine(seen) + "- " + goal{Text: text}.markdown() + "\n"
		goals, err := goalsIn(next, in.Section)
		same := slices.DeleteFunc(goals, func(g goal) bool { return g.Text != text || g.State != goalOpen })
		switch {
		case err != nil:
			return "", err
		case len(same) == 0 || same[len(same)-1].line < len(seen):
			return "", op.Invalid("that would not be read as an open goal: the text is struck out, or the document ends inside a code fence or HTML; mend that first")
		case len(same) > 1:
			return "", op.Conflict("that goal is already open, as %s", same[0].ID)
		}
		out.goal = same[0]
		return next, nil
	})
	out.Path, out.Version, out.About = v.Path, v.Version, v.About
	return out, err
}

func goalsIn(text, section string) ([]goal, error) {
	o, err := parsePart(text, section)
	return goalsOf(o), err
}

var finishGoalOp = op.Write(op.Spec{
	Name: "goal.done",
	Help: "Tick off a goal, with today's date. It stays in the document.",
	Tier: tiers.Contributor, Resource: "doc:path",
}, finishGoal)

type finishGoalInput struct {
	editInput
	ID string `json:"id" help:"the goal's id"`
}

func finishGoal(tx *op.Tx, in finishGoalInput) (out goalResult, err error) {
	v, err := write(tx, in.editInput, func(seen string) (string, error) {
		goals, err := goalsIn(seen, in.Section)
		i := slices.IndexFunc(goals, func(g goal) bool { return g.ID == in.ID })
		switch {
		case err != nil:
			return "", err
		case i < 0:
			return "", op.NotFound("there is no goal %.80q there; goal.list shows them", in.ID)
		case goals[i].State != goalOpen:
			return "", op.Conflict("%s is already %s", in.ID, goals[i].State)
		}
		out.goal = goals[i].became(goalDone, stamp{at: tx.Time()})
		return patched(seen, []patch{{out.start, out.end, out.markdown()}}), nil
	})
	out.Path, out.Version, out.About = v.Path, v.Version, v.About
	return out, err
}

var listGoalsOp = op.Read(op.Spec{
	Name: "goal.list",
	Help: "List the goals of a document or section, in order.",
	Tier: tiers.Observer, Resource: "doc:path",
}, listGoals)

type listGoalsInput struct {
	Place
	op.Page
}

type goalList struct {
	op.List[goal]
	op.About
}

func listGoals(tx *op.Tx, in listGoalsInput) (goalList, error) {
	d, err := read(tx, readInput{Place: in.Place})
	if err != nil {
		return goalList{}, err
	}
	goals, err := goalsIn(d.Content, in.Section)
	from := 1 + slices.IndexFunc(goals, func(g goal) bool { return g.ID == in.After })
	return goalList{op.Collect(tx, in.Page, func(yield func(string, goal) bool) {
		for _, g := range goals[from:] {
			if !yield(g.ID, g) {
				return
			}
		}
	}, nil), d.About}, err
}
