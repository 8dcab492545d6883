// Package pattern keeps what a team has learned: patterns that one agent stages
// and another validates, every version of them, and how they fared.
package pattern

import (
	"encoding/json"
	"slices"
	"time"

	"folkmoot/node/internal/op"
)

// Feature is the pattern operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		stageOp, reviseOp, promoteOp, rejectOp,
		getOp, listOp, historyOp, diffOp,
		deprecateOp, reinstateOp, transferOp, deleteOp,
		outcomeOp, outcomesOp,
		searchOp, interestsOp,
		exportOp, importOp,
	},
}

// Status is how far a pattern has come.
type Status string

// The statuses. Only an earlier version is Superseded.
const (
	Staged     Status = "staged"
	Active     Status = "active"
	Deprecated Status = "deprecated"
	Rejected   Status = "rejected"
	Withdrawn  Status = "withdrawn"
	Superseded Status = "superseded"
)

func (s Status) undecided() bool { return s == Staged || s == Withdrawn }

func (s Status) inLibrary() bool { return s == Active || s == Deprecated }

// Content is what a pattern's author says.
type Content struct {
	Type        string          `json:"type" max:"256" help:"what kind of pattern it is, such as optimization"`
	Name        string          `json:"name" max:"1024" help:"a short title"`
	Reasoning   string          `json:"reasoning" help:"why it is right; a validator judges by this"`
	Confidence  float64         `json:"confidence" range:"0,1" help:"how sure you are, from 0 to 1"`
	Description string          `json:"description,omitempty" help:"what it is"`
	Code        string          `json:"code,omitempty" max:"1048576" help:"an example"`
	Context     json.RawMessage `json:"context,omitempty" max:"1048576" help:"where it applies"`
	Interests   []string        `json:"interests,omitempty" help:"the interests that it serves"`
	Tags        []string        `json:"tags,omitempty" help:"words to find it by"`
	Embedding   []float64       `json:"embedding,omitempty" items:"16384" help:"a vector of your own making"`
	op.About
}

// Pattern is one version of some content, with its provenance.
type Pattern struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Version int    `json:"version"`
	Content
	DiscoveredBy string          `json:"discovered_by"`
	ChangedBy    string          `json:"changed_by"` // the author of this version
	OwnedBy      string          `json:"owned_by"`
	ValidatedBy  string          `json:"validated_by"`
	Contributors []string        `json:"contributors"`
	Emergent     bool            `json:"emergent"`
	Synthesis    bool            `json:"synthesis,omitempty"`
	Sources      []string        `json:"sources,omitempty"` // the patterns that it was derived from
	Origin       json.RawMessage `json:"origin"`            // null if an agent staged it directly
	Revises      int             `json:"revises,omitempty"` // the version that this one changes
	Digest       string          `json:"digest"`            // tells apart two stagings of one version
	StagedAt     time.Time       `json:"staged_at"`
	ExpiresAt    time.Time       `json:"expires_at,omitzero"`
	WithdrawnBy  string          `json:"withdrawn_by,omitempty"`
	Decision     *Decision       `json:"decision,omitempty"`
	Acts         []Act           `json:"acts,omitempty"` // of stewards, while this was the current version

	// These are not stored with the pattern. See shown.
	Record  Record `json:"record,omitzero" cbor:"-"`
	Pending int    `json:"pending_version,omitempty" cbor:"-"` // of a revision that waits
	Twins   []Twin `json:"twins,omitempty" cbor:"-"`
	Seen    string `json:"seen,omitempty" cbor:"-" help:"in pattern.get: its version, for if_seen"`
}

// authors are those whose own work this version is.
func (p Pattern) authors() []string {
	if p.Revises != 0 {
		return []string{p.ChangedBy}
	}
	return p.Contributors
}

func (p Pattern) credits(caller op.Caller) bool {
	return slices.ContainsFunc(p.Contributors, caller.SameAuthor)
}

// distinct joins lists of names, keeping the first of each.
func distinct(lists ...[]string) []string {
	names, seen := []string{}, map[string]bool{"": true}
	for _, name := range slices.Concat(lists...) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}
