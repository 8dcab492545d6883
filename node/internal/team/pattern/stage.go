package pattern

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultTTL = 24 * time.Hour
	// derivedTTL is longer, since no author would stage it again.
	derivedTTL    = 7 * 24 * time.Hour
	versionMemory = 30 * 24 * time.Hour
)

var (
	numbers = table.Counter("pattern")
	// An id that is staged again after it expired goes on from its last version,
	// so that if_version cannot pass for content that the validator never saw.
	lastVersions = table.New[int]("pattern.version")
)

var stageOp = op.Write(op.Spec{
	Name: "pattern.stage",
	Help: "Propose a pattern for the library. It expires unless a validator promotes it.",
	Tier: tiers.Contributor, Adds: true, Resource: "pattern:id",
}, stage)

type stageInput struct {
	ID op.Name `json:"id,omitempty" help:"an id of your choice (default a new one)"`
	Content
	TTL op.TTL `json:"ttl,omitempty" help:"how long it waits for review (default 24h)"`
}

func stage(tx *op.Tx, in stageInput) (Pattern, error) {
	if patterns.Has(tx, string(in.ID)) {
		return Pattern{}, op.Conflict("the id %s is in use; choose another or leave it out, or change that pattern with pattern.revise", in.ID)
	}
	p := stageNew(tx, authored(freeID(tx, string(in.ID)), tx.Caller.Name, in.Content), in.TTL.Or(defaultTTL))
	tx.About("pattern", p.ID)
	return shown(tx, p), nil
}

// freeID returns id, or a new one if that is empty or in use.
func freeID(tx *op.Tx, id string) string {
	for id == "" || patterns.Has(tx, id) {
		id = "pat_" + strconv.FormatUint(numbers.Next(tx), 10)
	}
	return id
}

func authored(id, author string, content Content) Pattern {
	return Pattern{ID: id, Content: content, DiscoveredBy: author, ChangedBy: author, OwnedBy: author, Contributors: []string{author}}
}

func stageNew(tx *op.Tx, p Pattern, ttl time.Duration) Pattern {
	last, _ := lastVersions.Get(tx, p.ID)
	p.Version = last + 1
	lastVersions.PutUntil(tx, p.ID, p.Version, tx.Now().Add(ttl+versionMemory))
	return putUpForReview(tx, p, ttl)
}

func putUpForReview(tx *op.Tx, p Pattern, ttl time.Duration) Pattern {
	expires := tx.Now().Add(ttl)
	p.Status, p.StagedAt, p.ExpiresAt, p.Digest = Staged, tx.Time(), tx.Wall(expires), p.digest()
	store(tx, p, expires)
	return p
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
