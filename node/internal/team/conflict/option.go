package conflict

import (
	"fmt"
	"slices"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

const (
	maxOptions      = 50
	maxOptionsOfOne = 10
)

// option is a way out that an agent or the library offers.
type option struct {
	ID         string `json:"id"`
	Suggestion string `json:"suggestion"`
	// These two are worked out at each reading, until the conflict is settled. See weighed.
	Qualifies bool   `json:"qualifies"`
	Verdict   string `json:"verdict"`

	Author       string   `json:"author,omitempty"` // empty for the library's
	Confidence   float64  `json:"confidence"`
	Serves       []string `json:"serves"`
	Reasoning    string   `json:"reasoning"`
	Sources      []string `json:"sources"`
	Contributors []string `json:"contributors"` // whose work it is
	Patterns     []string `json:"patterns,omitempty"`
	Digests      []string `json:"digests,omitempty"` // of the patterns, as they were offered
}

// addOption gives o an id that no side has, since conflict.resolve takes either.
func (c *conflict) addOption(o option) (id string) {
	for n := len(c.Options) + 1; o.ID == "" || c.option(o.ID) != nil || slices.Contains(c.Between, o.ID); n++ {
		o.ID = fmt.Sprint("opt_", n)
	}
	c.Options = append(c.Options, o)
	return o.ID
}

var optionOp = op.Write(op.Spec{
	Name: "conflict.option",
	Help: "Propose a way to satisfy the interests of a conflict.",
	Tier: tiers.Contributor, Adds: true, Resource: "conflict:id",
}, propose)

type optionInput struct {
	ref
	Suggestion string          `json:"suggestion" max:"16384" help:"what to do; its first line names the synthesis"`
	Reasoning  string          `json:"reasoning" max:"16384" help:"why it satisfies them"`
	Confidence float64         `json:"confidence" range:"0,1" help:"how sure you are, from 0 to 1"`
	Serves     []interest.Name `json:"serves" items:"50" help:"the interests that it serves"`
	Sources    []string        `json:"sources,omitempty" items:"20" help:"what it rests on"`
	op.About
}

// assessment is the verdict on an option after something was added.
type assessment struct {
	ID        string `json:"id"`
	Option    string `json:"option"`
	Qualifies bool   `json:"qualifies"`
	Verdict   string `json:"verdict"`
}

func (c conflict) assess(tx *op.Tx, id string) assessment {
	o := c.weighed(tx).option(id)
	return assessment{c.ID, o.ID, o.Qualifies, o.Verdict}
}

const maxSourceBytes = 1024

func propose(tx *op.Tx, in optionInput) (assessment, error) {
	c, err := findUnsettled(tx, in.ID)
	if err != nil {
		return assessment{}, err
	}
	own := slices.DeleteFunc(slices.Clone(c.Options), func(o option) bool { return !tx.Caller.SameAuthor(o.Author) })
	switch {
	case len(in.Serves) == 0:
		return assessment{}, op.Invalid("serves is empty; name what the option serves, of %s", Listed(c.Interests))
	case slices.ContainsFunc(in.Sources, func(s string) bool { return len(s) > maxSourceBytes }):
		return assessment{}, op.TooLarge("a source has more than %d bytes; cite it rather than quote it", maxSourceBytes)
	case len(c.Options) >= maxOptions || len(own) >= maxOptionsOfOne:
		return assessment{}, op.TooLarge("a conflict takes %d options, and %d from one author; add evidence to those that %s has",
			maxOptions, maxOptionsOfOne, c.ID)
	}
	id := c.addOption(option{
		Suggestion: in.Suggestion, Reasoning: in.Reasoning, Confidence: in.Confidence,
		Serves: interest.Current(tx).Distinct(op.Strings(in.Serves)), Sources: append([]string{}, in.Sources...),
		Author: tx.Caller.Name, Contributors: []string{tx.Caller.Name},
	})
	return c.assess(tx, id), amend(tx, c, in.About)
}
