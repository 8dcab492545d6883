package pattern

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultTTL = 24 * time.Hour
	// derivedTTL is longer, since no author would stage it again.
	derivedTTL    = 7 * 24 * time.Hour
	versionMemory = 30 * 24 * time.Hour
)

var stageOp = op.PlannedAhead(op.Spec{
	Name: "pattern.stage",
	Help: "Propose a pattern for the library. It expires unless a validator promotes it.",
	Tier: tiers.Contributor, Adds: true, Resource: "pattern:id",
}, planTwins, stage)

type stageInput struct {
	ID op.Name `json:"id,omitempty" help:"an id of your choice (default a new one)"`
	Content
	TTL op.TTL `json:"ttl,omitempty" help:"how long it waits for review (default 24h)"`
}

func stage(tx *op.Tx, in stageInput, planned *live.Arrival) (Pattern, error) {
	if patterns.Has(tx, string(in.ID)) {
		return Pattern{}, op.Conflict("the id %s is in use; choose another or leave it out, or change that pattern with pattern.revise",
			in.ID)
	}
	p := stageNew(tx, authored(freeID(tx, string(in.ID)), tx.Caller.Name, in.Content), in.TTL.Or(defaultTTL))
	tx.About("pattern", p.ID)
	planned.Key = p.ID
	return withConfirmed(tx, p, planned.Twins()), nil
}

// freeID returns id, or a new one if that is empty or in use.
func freeID(tx *op.Tx, id string) string {
	for id == "" || patterns.Has(tx, id) {
		id = generatedIDs.Next(tx)
	}
	return id
}

// reserveIDs keeps freeID from giving out ids that an import names, or walking through them.
// It passes over a number so high that the counter could run out.
func reserveIDs(tx *op.Tx, ids ...string) {
	for _, id := range ids {
		if n, generated := generatedIDs.Parse(id); generated && n < 1<<48 {
			generatedIDs.Counter.SkipTo(tx, n)
		}
	}
}

func authored(id, author string, content Content) Pattern {
	return Pattern{
		ID: id, Content: content, Origin: json.RawMessage("null"),
		DiscoveredBy: author, ChangedBy: author, OwnedBy: author, Contributors: []string{author},
	}
}

func stageNew(tx *op.Tx, p Pattern, ttl time.Duration) Pattern {
	last, _ := lastVersions.GetUnchecked(tx, p.ID)
	p.Version = last + 1
	lastVersions.PutUntil(tx, p.ID, p.Version, tx.Now().Add(ttl+versionMemory))
	return putUpForReview(tx, patterns, p, ttl)
}

func putUpForReview(tx *op.Tx, in table.Table[Pattern], p Pattern, ttl time.Duration) Pattern {
	expires := tx.Now().Add(ttl)
	p.Status, p.StagedAt, p.ExpiresAt, p.Digest = Staged, tx.Time(), tx.Wall(expires), p.digest()
	p.Context = compact(p.Context)
	in.PutUntil(tx, p.ID, p, expires)
	return p
}

// compact takes the layout out of a context, so that it counts against no limit and shows in no library file.
func compact(context json.RawMessage) json.RawMessage {
	if context == nil {
		return nil
	}
	return op.Encode(context)
}

func (p Pattern) digest() string {
	content, _ := json.Marshal([]any{p.ChangedBy, p.Content}) // it came from JSON
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// Derived is a pattern that the server stages from the work of others.
type Derived struct {
	Content
	Author       string // empty if it is the server's own
	Contributors []string
	Sources      []string // ids in the library
	Origin       json.RawMessage
}

func (d Derived) pattern(tx *op.Tx) Pattern {
	p := authored(freeID(tx, ""), cmp.Or(d.Author, op.ServerName), d.Content)
	p.Contributors, p.Sources, p.Origin = distinct(d.Contributors, []string{d.Author}), distinct(d.Sources), d.Origin
	tx.Touch("pattern", p.ID)
	return p
}

// Synthesize stages what a conflict came to. None of its contributors can validate it.
func Synthesize(tx *op.Tx, d Derived) Pattern {
	p := d.pattern(tx)
	p.Synthesis = true
	return stageNew(tx, p, derivedTTL)
}

// Discard rejects a synthesis in the caller's name, if it is still undecided.
func Discard(tx *op.Tx, id, reason string) {
	if p, found := patterns.Get(tx, id); found && p.Synthesis && p.Status.undecided() {
		settle(tx, p, Rejected, Decision{Reason: reason})
		tx.Touch("pattern", id)
	}
}
