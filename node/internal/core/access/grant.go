package access

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	maxGrants = 1_000_000
	// maxAlike bounds one holder's grants that have the same literal prefix, since a read may try them all.
	maxAlike = 100
)

// Grant lets its holder read what is about some people.
type Grant struct {
	ID        string     `json:"id"`
	To        string     `json:"to"`
	Subject   op.Subject `json:"subject"`
	Reason    string     `json:"reason,omitempty"`
	GrantedBy string     `json:"granted_by"`
	GrantedAt time.Time  `json:"granted_at"`
	ExpiresAt time.Time  `json:"expires_at,omitzero"`
	Emergency string     `json:"emergency,omitempty" help:"the emergency in which its holder took it"`
}

var (
	grantIDs = table.IDs{Prefix: "grant_", Counter: "grant"}
	grants   = table.New[Grant]("access.grant")
	byHolder = table.NewIndex(grants, "holder", func(g Grant) []string { return []string{g.key()} })
)

func init() {
	table.Declare(grants, table.Spec[Grant]{
		Kind: "grants", Transient: true,
		IDs:      grantIDs,
		Key:      func(g Grant) string { return g.ID },
		Audience: func(g Grant) []string { return []string{g.To} },
		Labels:   Grant.labels,
		Changed:  grantChanged,
		Export:   table.Export{OnlyInFull: true, Notice: "The export's grants are now in force here; `folkmoot access list` shows them."},
		Import:   func(tx *op.Tx, g *Grant) error { return g.checkRoom(tx) },
	})
	table.Announce("access", func(tx *op.Tx, key string) (string, bool) {
		holder, _, _ := strings.Cut(key, "\x00")
		return key[strings.LastIndexByte(key, '/')+1:], tx.Caller.Tier >= tiers.Steward || slices.Contains(holders(tx, tx.Caller), holder)
	}, byHolder)
}

func (g Grant) key() string { return grantKey(g.To, g.Subject.Canonical()) }

// labels make a grant that names one person go with that person's erasure.
func (g Grant) labels() []op.Label {
	if IsGlob(g.Subject) {
		return nil
	}
	return []op.Label{op.SubjectLabel(string(g.Subject))}
}

// grantChanged has the calls that wait judged again, since they may now find more, or be refused.
func grantChanged(tx *op.Tx, was, now *Grant) {
	holder := cmp.Or(was, now).To
	advanceGeneration(tx, holder)
	if strings.HasPrefix(holder, table.RoleAudience("")) {
		holder = identity.Everyone
	}
	tx.EmitToAll(identity.RightsTopic(holder))
}

func (g Grant) checkRoom(tx *op.Tx) error {
	switch prefix := literalPrefix(g.Subject.Canonical()); {
	case grants.Count(tx, table.All) >= maxGrants:
		return op.TooLarge("there are %d grants, which is the limit; revoke some, or cover many people with a glob", maxGrants)
	case byHolder.Count(tx, table.Prefix(g.To+"\x00"+prefix+"\x00")) >= maxAlike:
		return op.TooLarge("%s has %d grants that are %q up to any wildcard, which is the limit; revoke some", g.To, maxAlike, prefix)
	}
	return nil
}

// unexplained are the fields of a grant that its audit record has in other ways.
var unexplained = []string{"id", "reason", "granted_by", "granted_at"}

// give stores a new grant from the caller. A ttl of zero is for good.
func give(tx *op.Tx, g Grant, ttl time.Duration) (Grant, error) {
	if err := g.checkRoom(tx); err != nil {
		return Grant{}, err
	}
	expires := op.Never
	if ttl != 0 {
		expires = tx.Now().Add(ttl)
	}
	g.ID, g.GrantedBy, g.GrantedAt, g.ExpiresAt = grantIDs.Next(tx), tx.Caller.Name, tx.Time(), tx.WallOrZero(expires)
	grants.PutUntil(tx, g.ID, g, expires)
	tx.Explain(g.Reason, op.Changes(nil, g, unexplained...)...)
	return g, nil
}

var grantOp = op.Write(op.Spec{
	Name: "access.grant",
	Help: "Let an identity, a role or everyone read what is about some people.",
	Tier: tiers.Steward, Human: true, Adds: true, Resource: "grant",
}, func(tx *op.Tx, in grantInput) (Grant, error) {
	if err := checkHolder(tx, in.To); err != nil {
		return Grant{}, err
	}
	g, err := give(tx, Grant{To: in.To, Subject: in.Subject, Reason: in.Reason}, time.Duration(in.TTL))
	if err == nil {
		tx.About("grant", g.ID)
	}
	return g, err
})

type grantInput struct {
	To      string     `json:"to" max:"256" help:"an identity, role:NAME, or * for everyone"`
	Subject op.Subject `json:"subject" help:"a subject, in which * stands for any characters and ? for any one"`
	TTL     op.TTL     `json:"ttl,omitempty" help:"how long it lasts (default for good)"`
	Reason  string     `json:"reason,omitempty" max:"4096" help:"why"`
}

// checkHolder refuses a name that would let nobody in, as after a typo.
func checkHolder(tx *op.Tx, to string) error {
	role, isRole := strings.CutPrefix(to, table.RoleAudience(""))
	switch {
	case to == identity.Everyone:
		return nil
	case isRole:
		for range identity.Holders(tx, role) {
			return nil
		}
		_, err := contracts.Role(tx, role)
		return err
	case op.Author(to) != to:
		return op.Invalid("%.200s was spawned, and has the grants of %.200s; grant it to that identity", to, op.Author(to))
	}
	_, err := identity.Lookup(tx, to)
	return err
}

var revokeOp = op.Write(op.Spec{
	Name: "access.revoke",
	Help: "End a grant. It takes effect at once, on open connections too.",
	Tier: tiers.Steward, Human: true, WhenFull: true, Resource: "grant:id",
}, func(tx *op.Tx, in grantRef) (Grant, error) {
	g, found := grants.Get(tx, in.ID)
	if !found {
		return g, op.NotFound("there is no grant %.80q, or it has expired; access.list shows them", in.ID)
	}
	grants.Delete(tx, g.ID)
	tx.Emit(NarrowedTopic, nil)
	tx.Explain("", op.Changes(g, nil, unexplained...)...)
	return g, nil
})

type grantRef struct {
	ID string `json:"id" max:"128" help:"the grant's id"`
}

var listOp = op.Read(op.Spec{
	Name: "access.list",
	Help: "List the grants, oldest first. Below a steward, only those that you hold.",
	Tier: tiers.Observer, Resource: "grant",
}, list)

// These let a list with a filter read few grants, and still go from the oldest.
var (
	givenTo  = table.NewIndex(grants, "to", func(g Grant) []string { return []string{g.To} })
	byPrefix = table.NewIndex(grants, "prefix", func(g Grant) []string { return []string{literalPrefix(g.Subject.Canonical())} })
)

type listInput struct {
	To      string     `json:"to,omitempty" max:"256" help:"only those given to this identity, role:NAME or *"`
	Subject op.Subject `json:"subject,omitempty" help:"only those that cover this person"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Grant], error) {
	if err := grantIDs.CheckCursor(in.After); err != nil {
		return op.List[Grant]{}, err
	}
	own, subject := holders(tx, tx.Caller), in.Subject.Canonical()
	candidates := grants.Scan(tx, table.All.After(in.After))
	switch {
	case in.To != "":
		candidates = givenTo.Find(tx, in.To, in.After)
	case tx.Caller.Tier < tiers.Steward:
		candidates = givenTo.FindAny(tx, own, in.After)
	case subject != "":
		candidates = byPrefix.FindAny(tx, prefixesOf(subject), in.After)
	}
	return op.Collect(tx, in.Page, candidates, func(g Grant) bool {
		return (tx.Caller.Tier >= tiers.Steward || slices.Contains(own, g.To)) &&
			(in.To == "" || in.To == g.To) &&
			(in.Subject == "" || covers(g.Subject.Canonical(), subject))
	}), nil
}

func prefixesOf(subject string) (prefixes []string) {
	for n := range len(subject) + 1 {
		prefixes = append(prefixes, subject[:n])
	}
	return prefixes
}

// Covering returns the grants that cover a person, oldest first.
func Covering(tx *op.Tx, person op.Subject) (covering []Grant) {
	subject := person.Canonical()
	for _, g := range byPrefix.FindAny(tx, prefixesOf(subject), "") {
		if covers(g.Subject.Canonical(), subject) {
			covering = append(covering, g)
		}
	}
	return covering
}
