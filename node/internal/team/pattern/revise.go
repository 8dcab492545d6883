package pattern

import (
	"encoding/json"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// maxHistory counts rejected revisions too.
const maxHistory = 1000

var reviseOp = op.Write(op.Spec{
	Name: "pattern.revise",
	Help: "Propose the next version of a pattern. The current one stands until a validator promotes it.",
	Tier: tiers.Contributor, Adds: true, Resource: "pattern:id",
}, revise)

type reviseInput struct {
	Ref
	Reasoning   string          `json:"reasoning" help:"why it should change; a validator judges by this"`
	Type        *string         `json:"type,omitempty" max:"256" help:"its new kind"`
	Name        *string         `json:"name,omitempty" max:"1024" help:"its new title"`
	Confidence  *float64        `json:"confidence,omitempty" range:"0,1" help:"how sure you are, from 0 to 1 (default as before)"`
	Description *string         `json:"description,omitempty" help:"its new description"`
	Code        *string         `json:"code,omitempty" max:"1048576" help:"its new example"`
	Context     json.RawMessage `json:"context,omitempty" max:"1048576" help:"where it now applies"`
	Interests   *[]string       `json:"interests,omitempty" help:"replaces its interests"`
	Tags        *[]string       `json:"tags,omitempty" help:"replaces its tags"`
	Embedding   *[]float64      `json:"embedding,omitempty" items:"16384" help:"replaces its vector"`
	IfVersion   *int            `json:"if_version,omitempty" help:"only if this is still the current version"`
	TTL         op.TTL          `json:"ttl,omitempty" help:"how long it waits for review (default 24h)"`
	op.About
}

func (in reviseInput) appliedTo(c Content) Content {
	change(&c.Type, in.Type)
	change(&c.Name, in.Name)
	change(&c.Confidence, in.Confidence)
	change(&c.Description, in.Description)
	change(&c.Code, in.Code)
	change(&c.Interests, in.Interests)
	change(&c.Tags, in.Tags)
	change(&c.Embedding, in.Embedding)
	if in.Context != nil {
		c.Context = in.Context
	}
	c.Reasoning, c.About = in.Reasoning, in.And(c.About)
	return c
}

func change[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func revise(tx *op.Tx, in reviseInput) (Pattern, error) {
	p, err := findInLibrary(tx, in.ID)
	if err != nil {
		return Pattern{}, err
	}
	waiting, busy := revisions.Get(tx, p.ID)
	p.Content = in.appliedTo(p.Content)
	switch {
	case p.Status == Deprecated:
		return Pattern{}, op.Precondition("%s is deprecated; stage a new pattern, or ask a steward to use pattern.reinstate", p.ID)
	case busy:
		return Pattern{}, op.Conflict("a revision of %s by %s is waiting; a validator must promote or reject that first",
			p.ID, waiting.ChangedBy)
	case in.IfVersion != nil && *in.IfVersion != p.Version:
		return Pattern{}, op.Conflict("%s is at version %d, not %d; read it again before you revise it", p.ID, p.Version, *in.IfVersion)
	case past.Count(tx, table.Prefix(p.ID+"/")) >= maxHistory:
		return Pattern{}, op.TooLarge("%s has had %d revisions, which is the limit; stage its successor as a new pattern", p.ID, maxHistory)
	case strings.TrimSpace(p.Name) == "" || strings.TrimSpace(p.Type) == "":
		return Pattern{}, op.Invalid("a pattern needs a name and a type; leave the field out to keep it as it is")
	}
	if err := stageOp.Check(tx, p.Content); err != nil { // subjects add up over versions
		return Pattern{}, err
	}

	p.Revises, p.Version = p.Version, p.Version+1
	p.ChangedBy, p.Contributors = tx.Caller.Name, distinct(p.Contributors, []string{tx.Caller.Name})
	p.ValidatedBy, p.WithdrawnBy, p.Decision, p.Acts = "", "", nil, nil
	return shown(tx, putUpForReview(tx, revisions, p, in.TTL.Or(defaultTTL))), nil
}
