// Package selector is how a steward names the data to erase, hold or export.
package selector

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Selector is embedded in an input. It has exactly one of its fields.
type Selector struct {
	Subject op.Subject `json:"subject,omitempty" help:"all that is tagged as about this person"`
	Agent   string     `json:"agent,omitempty" max:"128" help:"the history of this identity, and of those that it spawned"`
	Session string     `json:"session,omitempty" max:"128" help:"this session, by name or id, with all that is in it"`
	Pattern string     `json:"pattern,omitempty" max:"128" help:"this pattern, with every version and what was derived from it"`
	Prefix  string     `json:"prefix,omitempty" max:"256" help:"the Redis keys that start with this, in every database"`
}

// Target is a selector that has been checked.
type Target struct {
	Kind string // the selector's field
	Name string // as it was given
	// Label is the same however the target was named.
	Label op.Label
	// Labels are Label and all that is related to it.
	Labels op.Selection
}

// Resolve checks the selector. What it names need not exist, since the audit trail may still speak of it.
func (s Selector) Resolve(tx *op.Tx) (Target, error) {
	given := slices.DeleteFunc([]Target{
		{Kind: "subject", Name: string(s.Subject), Label: op.SubjectLabel(string(s.Subject))},
		{Kind: "agent", Name: s.Agent, Label: op.AuthorLabel(s.Agent)},
		{Kind: "session", Name: s.Session, Label: op.SessionLabel(s.Session)},
		{Kind: "pattern", Name: s.Pattern, Label: op.PatternLabel(s.Pattern)},
		{Kind: "prefix", Name: s.Prefix, Label: op.KeyLabel(s.Prefix)},
	}, func(t Target) bool { return t.Name == "" })
	if len(given) != 1 {
		return Target{}, op.Invalid("give exactly one of subject, agent, session, pattern and prefix, and not an empty one")
	}
	t := given[0]
	if plain, _ := op.KeyLabel(t.Name).Key(); plain != t.Name && t.Kind != "subject" {
		return Target{}, op.Invalid("%s must be text on one line, with no control character", t.Kind)
	}
	if op.Subject(t.Name).Canonical() == op.Erased {
		return Target{}, op.Invalid("%s stands for what has been erased already", op.Erased)
	}
	t.Labels = table.Related(tx, t.Label)
	if i := slices.Index(t.Labels, t.Label); t.Kind == "session" && len(t.Labels) == 2 { // a name may pass to another session
		t.Labels = slices.Delete(t.Labels, i, i+1)
		t.Label = t.Labels[0]
	}
	return t, nil
}
