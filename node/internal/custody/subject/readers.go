package subject

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// maxHolders bounds the identities that are named for one role.
const maxHolders = 100

// The reasons for which someone may read.
const (
	byEmergency = "emergency"
	byGrant     = "grant"
	asAuthor    = "author"
	asAudience  = "audience"
	asRunner    = "runner"
	asSteward   = "steward"
)

// reasons are in the order of the list.
var reasons = []string{byEmergency, byGrant, asAuthor, asAudience, asRunner, asSteward}

var readersOp = op.Read(op.Spec{
	Name: "subject.readers",
	Help: "List whom need to know lets read what is about a person, and why. A contract, or a record's privacy, may leave them less.",
	Tier: tiers.Steward, Human: true, Resource: "person",
}, readers)

type readersInput struct {
	ref
	op.Page
}

type reader struct {
	Reader      string   `json:"reader" help:"an identity with the agents that it spawns, role:NAME, or * for everyone"`
	Why         string   `json:"why" help:"emergency, grant, author, audience, runner (of conversations) or steward"`
	Records     int      `json:"records,omitempty" help:"of how many records it is the author or audience"`
	Disabled    bool     `json:"disabled,omitempty" help:"it reads nothing until it is enabled"`
	Holders     []string `json:"holders,omitempty" help:"of a role, the first 100"`
	MoreHolders bool     `json:"more_holders,omitempty"`

	Grant     string     `json:"grant,omitempty" help:"the grant's id"`
	Covers    op.Subject `json:"covers,omitempty" help:"the grant's subject, if that is a glob"`
	Reason    string     `json:"reason,omitempty"`
	GrantedBy string     `json:"granted_by,omitempty"`
	ExpiresAt time.Time  `json:"expires_at,omitzero"`
}

func (r reader) cursor() string {
	return fmt.Sprintf("%d %s %s", slices.Index(reasons, r.Why), r.Reader, r.Grant)
}

func readers(tx *op.Tx, in readersInput) (op.List[reader], error) {
	byCursor := map[string]reader{}
	add := func(r reader) {
		r.Records += byCursor[r.cursor()].Records
		byCursor[r.cursor()] = r
	}
	for _, g := range access.Covering(tx, in.Subject) {
		add(holderOf(g))
	}
	conversations := false
	in.each(tx, func(s table.Summary) {
		conversations = conversations || s.Kind == "agents"
		for _, r := range involvedIn(s) {
			add(r)
		}
	})
	for i := range identity.HumanStewards(tx) {
		add(reader{Reader: i.Name, Why: asSteward})
	}
	if conversations {
		for i := range identity.Runners(tx) {
			add(reader{Reader: i.Name, Why: asRunner})
		}
	}
	page := pageOf(tx, in.Page, byCursor)
	for i := range page.Items {
		page.Items[i].identify(tx)
	}
	return page, nil
}

func holderOf(g access.Grant) reader {
	r := reader{Reader: g.To, Why: byGrant, Grant: g.ID, Reason: g.Reason, GrantedBy: g.GrantedBy, ExpiresAt: g.ExpiresAt}
	if g.Emergency != "" {
		r.Why = byEmergency
	}
	if access.IsGlob(g.Subject) {
		r.Covers = g.Subject
	}
	return r
}

// involvedIn returns a record's author and audience, each once. A grant or an emergency has only its holder, who is listed while it lasts.
func involvedIn(s table.Summary) (involved []reader) {
	if s.Kind == "grants" || s.Kind == "emergencies" {
		return nil
	}
	seen := map[string]bool{"": true, op.ServerName: true, op.Erased: true}
	why := asAuthor
	for _, name := range slices.Concat([]string{s.Author}, s.Audience) {
		if name = op.Author(name); !seen[name] {
			seen[name], involved = true, append(involved, reader{Reader: name, Why: why, Records: 1})
		}
		why = asAudience
	}
	return involved
}

// identify adds who holds a role, or that an identity is disabled.
func (r *reader) identify(tx *op.Tx) {
	role, isRole := strings.CutPrefix(r.Reader, table.RoleAudience(""))
	if !isRole {
		if r.Reader != identity.Everyone {
			i, _ := identity.Lookup(tx, r.Reader)
			r.Disabled = i.Disabled
		}
		return
	}
	for i := range identity.Holders(tx, role) {
		if !access.Holds(tx, i, role) {
			continue
		}
		if r.MoreHolders = len(r.Holders) == maxHolders; r.MoreHolders {
			return
		}
		r.Holders = append(r.Holders, i.Name)
	}
}
