// Package conflict negotiates between recommendations or patterns: it looks for an
// option that evidence shows to satisfy every side, and otherwise applies a stated rule.
package conflict

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/session"
)

// Feature is the conflict operations.
var Feature = op.Feature{Rows: []*op.Row{openOp, optionOp, evidenceOp, resolveOp, publishOp, showOp, listOp}}

type state string

const (
	stateOpen        state = "open"
	stateEscalated   state = "escalated"
	stateSynthesized state = "synthesized"
	stateBATNA       state = "batna" // the best alternative to a negotiated agreement
	stateDecided     state = "decided"
)

func (s state) settled() bool { return s != stateOpen && s != stateEscalated }

// The contexts, each of which has its own fallback.
const (
	general      = "general"
	security     = "security"
	timeCritical = "time_critical"
	highStakes   = "high_stakes"
)

type conflict struct {
	ID string `json:"id"`
	resolution
	Context       string       `json:"context"`
	Between       []string     `json:"between"`
	Interests     []string     `json:"interests"`
	Clash         clash        `json:"clash"`
	Sides         []side       `json:"sides"`
	Options       []option     `json:"options"`
	Evidence      []evidence   `json:"evidence"`
	Earlier       []resolution `json:"earlier,omitempty" help:"what a later resolution replaced"`
	Follows       []string     `json:"follows,omitempty" help:"earlier conflicts between two of these sides"`
	SessionIDs    []string     `json:"session_ids"`
	Private       bool         `json:"private"` // then it has exactly one session
	OffersOthers  bool         `json:"offers_others,omitempty" help:"the library offered a pattern about someone whom the sides are not about"`
	OpenedBy      string       `json:"opened_by"`
	OpenedByHuman bool         `json:"opened_by_human,omitempty"`
	OpenedAt      time.Time    `json:"opened_at"`
	ExpiresAt     time.Time    `json:"expires_at,omitzero"`
	Notice        string       `json:"notice,omitempty" cbor:"-"` // for one reply
	op.About
}

// resolution is the state that a conflict has reached, and why.
type resolution struct {
	State      state     `json:"state"`
	Chosen     string    `json:"chosen,omitempty" help:"the side or option that was taken"`
	Pattern    string    `json:"pattern,omitempty" help:"the synthesis, as staged"`
	Reasoning  string    `json:"reasoning,omitempty" help:"the server's"`
	Sources    []string  `json:"sources,omitempty"`
	Tension    string    `json:"tension,omitempty" help:"what is left unresolved"`
	Reason     string    `json:"reason,omitempty" help:"the resolver's"`
	Override   bool      `json:"override,omitempty" help:"a human steward did what the rules would not"`
	ResolvedBy string    `json:"resolved_by,omitempty"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
}

// side is a copy of a recommendation or pattern, as it was when the conflict was opened.
type side struct {
	ID         string   `json:"id"`
	Kind       string   `json:"kind"`
	Authors    []string `json:"authors"`
	Suggestion string   `json:"suggestion"`
	Confidence float64  `json:"confidence"`
	Interests  []string `json:"interests"`
	Harms      []string `json:"harms"`
	Reasoning  string   `json:"reasoning"`
}

// The kinds of side.
const (
	kindRecommendation = "recommendation"
	kindPattern        = "pattern"
)

// privateTo returns the id of a private conflict's session, and otherwise "".
func (c conflict) privateTo() string {
	if !c.Private || len(c.SessionIDs) == 0 { // an imported one may be anything
		return ""
	}
	return c.SessionIDs[0]
}

// visible adds to the table's guards. A conflict quotes its sessions, so it is hidden with any of them.
func (c conflict) visible(tx *op.Tx) bool {
	if c.Private {
		return session.TakesPart(tx, c.privateTo())
	}
	return tx.Caller.SameAuthor(c.OpenedBy) || !slices.ContainsFunc(c.SessionIDs, func(id string) bool { return session.IsHidden(tx, id) })
}

func (c conflict) hasSideOf(caller op.Caller) bool {
	return slices.ContainsFunc(c.Sides, func(s side) bool { return slices.ContainsFunc(s.Authors, caller.SameAuthor) })
}

// option returns the option with that id, or nil.
func (c conflict) option(id string) *option {
	if i := slices.IndexFunc(c.Options, func(o option) bool { return o.ID == id }); i >= 0 {
		return &c.Options[i]
	}
	return nil
}

func (c conflict) optionIDs() (ids []string) {
	for _, o := range c.Options {
		ids = append(ids, o.ID)
	}
	return ids
}

func idsOf(sides []side) (ids []string) {
	for _, s := range sides {
		ids = append(ids, s.ID)
	}
	return ids
}

// sortedSet never returns nil.
func sortedSet[T ~string](items []T) []T {
	set := append([]T{}, items...)
	slices.Sort(set)
	return slices.Compact(set)
}

// Listed writes names as a sentence does: "a, b and c".
func Listed(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
