package proposal

import (
	"encoding/json"

	"github.com/aymanbagabas/go-udiff"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var openOp = op.Write(op.Spec{
	Name: "proposal.open",
	Help: "Propose new content for a document, section or key that you may not change yourself.",
	Tier: tiers.Contributor, Adds: true, Resource: "proposal",
}, open)

type openInput struct {
	Path      string          `json:"path" max:"4096" help:"the document's path, or key: and a string key of database 0"`
	Section   string          `json:"section,omitempty" max:"512" help:"the text of a heading (default the whole document)"`
	Content   *string         `json:"content" max:"2097152" help:"what is to be there"`
	Reason    string          `json:"reason" max:"4096" help:"why, for the decider and for the history"`
	Evidence  json.RawMessage `json:"evidence,omitempty" max:"65536" help:"what supports it, as any JSON"`
	IfVersion *int            `json:"if_version,omitempty" range:"0,1000000" help:"only if it has not changed since this version; 0 if it must be new"`
	op.About
}

// clean returns the target's one spelling.
func (in openInput) clean(tx *op.Tx) (path, section string, err error) {
	switch t, _ := contract.ParseTarget(in.Path); {
	case t.Kind != contract.Key:
		at, err := doc.Place{Ref: doc.Ref{Path: in.Path}, Section: in.Section}.Clean(tx)
		return at.Path, at.Section, err
	case in.Section != "":
		return "", "", op.Invalid("a key has no sections; leave section out")
	default:
		tx.About("key", t.Name)
		return t.String(), "", nil
	}
}

func open(tx *op.Tx, in openInput) (detail, error) {
	path, section, err := in.clean(tx)
	if err != nil {
		return detail{}, err
	}
	p := proposal{Until: tx.Now().Add(lifetime), facts: facts{
		ID: ids.Next(tx), State: stateOpen, Path: path, Section: section,
		Reason: in.Reason, ProposedBy: tx.Caller.Name, ProposedAt: tx.Time(), About: in.About,
	}}
	if openBy.Count(tx, table.Only(p.ProposedBy)) >= maxOpenOfOne {
		return detail{}, op.TooLarge("%s has %d open proposals, which is the limit; wait for decisions, or use proposal.withdraw",
			p.ProposedBy, maxOpenOfOne)
	}
	if p.Extent, err = targetOf(p, contracts.Actor(tx, tx.Caller)).admit(tx, *in.Content, in.IfVersion); err != nil {
		return detail{}, err
	}

	v, b := viewOf(tx, p), body{Content: *in.Content, Evidence: in.Evidence}
	// A proposer who may not read the target learns nothing from how the content fits it.
	preview, err := v.preview(tx, b.Content)
	switch {
	case v.reads && err != nil:
		return detail{}, err
	case v.reads && preview.Before == preview.After:
		return detail{}, op.Invalid("the content would leave %s as it is; propose a change", v.name())
	case err == nil:
		b.Diff, b.Digest = udiff.Unified(v.name(), v.name()+" as proposed", preview.Before, preview.After), digest(preview)
	}
	v.Base, v.Target = v.version(tx), preview.About
	b.Inherited = proposals.Labels(v.proposal)
	proposals.Put(tx, p.ID, v.proposal)
	bodies.Put(tx, p.ID, b)
	tx.About("proposal", p.ID)
	v.touch(tx)

	out := detail{summary: v.summary(tx)}
	if v.reads {
		out.Diff = b.Diff
	}
	return out, nil
}

func (f facts) name() string {
	if f.Section == "" {
		return f.Path
	}
	return f.Path + "#" + f.Section
}
