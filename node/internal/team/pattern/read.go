package pattern

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Ref names a pattern in an input.
type Ref struct {
	ID string `json:"id" help:"the pattern's id"`
}

var getOp = op.Read(op.Spec{
	Name: "pattern.get",
	Help: "Show a pattern, with its provenance.",
	Tier: tiers.Observer, Resource: "pattern:id",
}, get)

type getInput struct {
	Ref
	Version int `json:"version,omitempty" help:"an earlier version, or the one that waits (default the current one)"`
}

func get(tx *op.Tx, in getInput) (Pattern, error) {
	p, err := find(tx, in.ID)
	if err == nil {
		p, err = atVersion(tx, p, in.Version)
	}
	if err != nil {
		return Pattern{}, err
	}
	p.Seen = p.matter(tx).Seen.Token()
	return shown(tx, p), nil
}

var listOp = op.Read(op.Spec{
	Name: "pattern.list",
	Help: "List patterns, by id. Those that are staged include revisions.",
	Tier: tiers.Observer, Resource: "pattern",
}, list)

type listInput struct {
	Status   Status `json:"status,omitempty" choices:"staged,active,deprecated,rejected,withdrawn" help:"only those with this status"`
	Type     string `json:"type,omitempty" help:"only this kind, in any letter case"`
	Emergent *bool  `json:"emergent,omitempty" help:"only those that the server did, or did not, combine from others"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Pattern], error) {
	return showPage(tx, in.Page, in.candidates(tx), func(p Pattern) bool {
		ofType := in.Type == "" || facet(typeFacet, in.Type) == facet(typeFacet, p.Type)
		return ofType && (in.Status == "" || in.Status == p.Status) && (in.Emergent == nil || *in.Emergent == p.Emergent)
	}), nil
}

// candidates come from the index of the filter that is likely to pass the fewest.
func (in listInput) candidates(tx *op.Tx) iter.Seq2[string, Pattern] {
	switch {
	case in.Status == Staged:
		return Waiting(tx, in.After)
	case in.Emergent != nil && *in.Emergent:
		return byKind.Find(tx, emergentKind, in.After)
	case in.Type != "" && (in.Status == "" || in.Status == Active):
		return byKind.Find(tx, facet(typeFacet, in.Type), in.After)
	case in.Status != "":
		return byStatus.Find(tx, string(in.Status), in.After)
	}
	return patterns.Scan(tx, table.All.After(in.After))
}

func showPage(tx *op.Tx, page op.Page, stored iter.Seq2[string, Pattern], keep func(Pattern) bool) op.List[Pattern] {
	list := op.Collect(tx, page, stored, keep)
	for i, p := range list.Items {
		list.Items[i] = shown(tx, p)
	}
	return list
}
