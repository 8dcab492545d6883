package pattern

import (
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern/format"
)

// filed is a pattern as a library file has it: its current version, and all that belongs to it.
type filed struct {
	ID op.Name `json:"id"`
	filedVersion
	History  []filedVersion `json:"history,omitempty"`
	Outcomes []filedOutcome `json:"outcomes,omitempty"`
}

// filedVersion leaves out what a node works out for itself. It ends with a time, as
// filedOutcome does, so that a YAML file never ends in a block whose last newline could be lost.
type filedVersion struct {
	Status  Status `json:"status,omitempty"`
	Version int    `json:"version,omitempty"`
	Revises int    `json:"revises,omitempty"`
	Content
	ContextJSON  string          `json:"context_json,omitempty"` // in place of a context that is not format.Portable
	DiscoveredBy string          `json:"discovered_by,omitempty"`
	ChangedBy    string          `json:"changed_by,omitempty"`
	OwnedBy      string          `json:"owned_by,omitempty"`
	ValidatedBy  string          `json:"validated_by,omitempty"`
	WithdrawnBy  string          `json:"withdrawn_by,omitempty"`
	Contributors []string        `json:"contributors,omitempty"`
	Emergent     bool            `json:"emergent,omitempty"`
	Synthesis    bool            `json:"synthesis,omitempty"`
	Sources      []string        `json:"sources,omitempty"`
	Origin       json.RawMessage `json:"origin,omitempty"`
	Decision     *Decision       `json:"decision,omitempty"`
	Acts         []Act           `json:"acts,omitempty"`
	StagedAt     time.Time       `json:"staged_at,omitzero"`
}

// filedOutcome has no number: outcomes are filed oldest first.
type filedOutcome struct {
	Reporter string   `json:"reporter"`
	Success  bool     `json:"success"`
	Counts   *bool    `json:"counts,omitempty"`
	Version  int      `json:"version,omitempty"`
	Author   string   `json:"author,omitempty"`
	Note     string   `json:"note,omitempty"`
	UsedWith []string `json:"used_with,omitempty"`
	op.About
	At time.Time `json:"at,omitzero"`
}

// importMark is the origin of every imported version.
type importMark struct {
	Source string          `json:"source"`
	By     string          `json:"by"`
	At     time.Time       `json:"at"`
	Was    json.RawMessage `json:"was"`
}

const importSource = "import"

func (p Pattern) importMark() (mark importMark, imported bool) {
	err := json.Unmarshal(p.Origin, &mark)
	return mark, err == nil && mark.Source == importSource
}

func (p Pattern) filed() filedVersion {
	v := filedVersion{
		Status: p.Status, Version: p.Version, Revises: p.Revises, Content: p.Content,
		DiscoveredBy: p.DiscoveredBy, ChangedBy: p.ChangedBy, OwnedBy: p.OwnedBy, ValidatedBy: p.ValidatedBy, WithdrawnBy: p.WithdrawnBy,
		Contributors: p.Contributors, Emergent: p.Emergent, Synthesis: p.Synthesis, Sources: p.Sources, Origin: p.Origin,
		Decision: p.Decision, Acts: p.Acts, StagedAt: p.StagedAt,
	}
	if mark, imported := p.importMark(); imported {
		v.Origin = mark.Was
	}
	if string(v.Origin) == "null" {
		v.Origin = nil
	}
	if v.Context != nil && !format.Portable(v.Context) {
		v.Context, v.ContextJSON = nil, string(v.Context)
	}
	return v
}

func (v filedVersion) imported(id string, mark importMark) Pattern {
	p := Pattern{
		ID: id, Status: v.Status, Version: v.Version, Revises: v.Revises, Content: v.Content,
		DiscoveredBy: v.DiscoveredBy, ChangedBy: v.ChangedBy, OwnedBy: v.OwnedBy, ValidatedBy: v.ValidatedBy, WithdrawnBy: v.WithdrawnBy,
		Contributors: v.Contributors, Emergent: v.Emergent, Synthesis: v.Synthesis, Sources: v.Sources,
		Decision: v.Decision, Acts: v.Acts, StagedAt: v.StagedAt,
	}
	if v.ContextJSON != "" {
		p.Context = json.RawMessage(v.ContextJSON)
	}
	p.Context, mark.Was = compact(p.Context), v.Origin
	p.Origin, _ = json.Marshal(mark) // it came from JSON
	p.Digest = p.digest()
	return p
}

func (o Outcome) filed() filedOutcome {
	return filedOutcome{
		Reporter: o.Reporter, Success: o.Success, Counts: &o.Counts, Version: o.Version, Author: o.Author,
		Note: o.Note, UsedWith: o.UsedWith, About: o.About, At: o.At,
	}
}

// entries is about how many records importing the pattern writes.
func (f filed) entries() int {
	n := 1 + len(f.Subjects) + len(f.Sources)
	if f.Emergent {
		n += len(f.Sources) * (len(f.Sources) - 1) / 2
	}
	for _, v := range f.History {
		n += 1 + len(v.Subjects) + len(v.Sources)
	}
	for _, o := range f.Outcomes {
		n += 1 + len(o.Subjects)
	}
	return n
}

// maxFileBytes and maxEntries bound how long an import occupies the leader. They
// grow with the value limit, so that raising that can move any pattern.
func maxFileBytes(tx *op.Tx) int { return tx.Member().Limits.ValueBytes / 2 }

func maxEntries(tx *op.Tx) int {
	return 10_000 * max(1, tx.Member().Limits.ValueBytes/op.DefaultLimits.ValueBytes)
}
