// Package doc keeps Markdown documents, with every version, and judges each change section by section.
package doc

import (
	"time"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// Feature is the document and goal operations.
var Feature = op.Feature{Rows: []*op.Row{readOp, listOp, historyOp, diffOp, writeOp, appendOp, addGoalOp, finishGoalOp, listGoalsOp}}

// Ref names a document in an input.
type Ref struct {
	Path string `json:"path" max:"4096" help:"the document's path, such as plan/week/focus.md"`
}

// Place is a document, or one section of it.
type Place struct {
	Ref
	Section string `json:"section,omitempty" max:"512" help:"the text of a heading (default the whole document)"`
}

// Clean returns the place with its path in the one spelling, and names it in the audit trail.
func (p Place) Clean(tx *op.Tx) (Place, error) {
	path, err := contract.CleanPath(p.Path)
	if err != nil {
		return p, op.Invalid("path: %v", err)
	}
	tx.About("doc", path)
	if p.Section != "" && contract.Fold(p.Section) == "" {
		return p, op.Invalid("section is blank; give the text of a heading, or leave it out")
	}
	return Place{Ref{path}, markdown.HeadingText(p.Section)}, nil
}

// Target returns the place as a contract names it.
func (p Place) Target() contract.Target {
	t := contract.Target{Name: p.Path}
	if p.Section != "" {
		t.Headings = []string{p.Section}
	}
	return t
}

// Version is who made one version of a document, and by what right.
type Version struct {
	Path       string    `json:"path"`
	Version    int       `json:"version"`
	UpdatedAt  time.Time `json:"updated_at"`
	UpdatedBy  string    `json:"updated_by"`
	Role       string    `json:"role,omitempty"`
	Run        string    `json:"run,omitempty"`
	Proposal   string    `json:"proposal,omitempty"`
	ApprovedBy string    `json:"approved_by,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	op.About
}
