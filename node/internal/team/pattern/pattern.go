// Package pattern keeps what a team has learned: patterns that one agent stages
// and another validates.
package pattern

import (
	"encoding/json"
	"iter"
	"strconv"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Feature is the pattern operations.
var Feature = op.Feature{
	Rows:   []*op.Row{stageOp, getOp, listOp, promoteOp, rejectOp},
	Queues: []op.Queue{{Kind: "pattern", Waiting: awaitingReview}},
}

const defaultTTL = 24 * time.Hour

// Status is where a pattern stands.
type Status string

// The statuses.
const (
	Staged    Status = "staged"
	Active    Status = "active"
	Rejected  Status = "rejected"
	Withdrawn Status = "withdrawn"
)

func (s Status) undecided() bool { return s == Staged || s == Withdrawn }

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

// Pattern is content with its provenance.
type Pattern struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Version int    `json:"version"`
	Content
	DiscoveredBy string          `json:"discovered_by"`
	OwnedBy      string          `json:"owned_by"`
	ValidatedBy  string          `json:"validated_by"`
	Contributors []string        `json:"contributors"`
	Emergent     bool            `json:"emergent"`
	Origin       json.RawMessage `json:"origin"` // null unless it came from outside
	StagedAt     time.Time       `json:"staged_at"`
	ExpiresAt    time.Time       `json:"expires_at,omitzero"`
	WithdrawnBy  string          `json:"withdrawn_by,omitempty"`
	Decision     *Decision       `json:"decision,omitempty"`
}

// Labels implements op.Labelled.
func (p Pattern) Labels() []op.Label {
	return p.With(op.PatternLabel(p.ID), op.AuthorLabel(p.DiscoveredBy))
}

var (
	patterns = op.NewTable[Pattern]("pattern")
	byStatus = op.NewTable[op.None]("pattern.status") // status/id, so that the few staged are found among the many active
	numbers  = op.Counter("pattern")
	// An id that is staged again after it expired goes on from its last version,
	// so that if_version cannot pass for content that the validator never saw.
	lastVersions = op.NewTable[int]("pattern.version")
)

const versionMemory = 30 * 24 * time.Hour

func (p Pattern) statusKey() string { return string(p.Status) + "/" + p.ID }

func store(tx *op.Tx, p Pattern, expires op.Instant) {
	patterns.PutUntil(tx, p.ID, p, expires)
	byStatus.PutUntil(tx, p.statusKey(), op.None{}, expires)
}

func find(tx *op.Tx, id string) (Pattern, error) {
	p, ok := patterns.Get(tx, id)
	if !ok {
		return p, op.NotFound("there is no pattern %.200q, or it expired unreviewed; pattern.list shows them", id)
	}
	return p, nil
}

func withStatus(tx *op.Tx, status Status, after string) iter.Seq2[string, Pattern] {
	prefix := string(status) + "/"
	return patterns.Follow(tx, func(yield func(cursor, id string) bool) {
		for key := range byStatus.Keys(tx, op.Prefix(prefix).After(prefix+after)) {
			if id := key[len(prefix):]; !yield(id, id) {
				return
			}
		}
	})
}

var stageOp = op.Write(op.Spec{
	Name: "pattern.stage",
	Help: "Propose a pattern for the library. It expires unless a validator promotes it.",
	Tier: tiers.Contributor, Resource: "pattern:id",
}, stage)

type stageInput struct {
	ID op.Name `json:"id,omitempty" help:"an id of your choice (default a new one)"`
	Content
	TTL op.TTL `json:"ttl,omitempty" help:"how long it waits for review (default 24h)"`
}

func stage(tx *op.Tx, in stageInput) (Pattern, error) {
	if patterns.Has(tx, string(in.ID)) {
		return Pattern{}, op.Conflict("the id %s is in use; choose another, or leave it out", in.ID)
	}
	p, expires := draft(tx, freeID(tx, string(in.ID)), in.Content, in.TTL.Or(defaultTTL))
	tx.About("pattern", p.ID)
	store(tx, p, expires)
	return p, nil
}

// freeID returns id, or a new one if that is empty or in use.
func freeID(tx *op.Tx, id string) string {
	for id == "" || patterns.Has(tx, id) {
		id = "pat_" + strconv.FormatUint(numbers.Next(tx), 10)
	}
	return id
}

func draft(tx *op.Tx, id string, content Content, ttl time.Duration) (Pattern, op.Instant) {
	author, expires := tx.Caller.Name, tx.Now().Add(ttl)
	last, _ := lastVersions.Get(tx, id)
	lastVersions.PutUntil(tx, id, last+1, expires.Add(versionMemory))
	return Pattern{
		ID: id, Status: Staged, Version: last + 1, Content: content,
		DiscoveredBy: author, OwnedBy: author, Contributors: []string{author},
		StagedAt: tx.Time(), ExpiresAt: tx.Wall(expires),
	}, expires
}

var getOp = op.Read(op.Spec{
	Name: "pattern.get",
	Help: "Show a pattern, with its provenance.",
	Tier: tiers.Observer, Resource: "pattern:id", Args: []string{"id"},
}, get)

type getInput struct {
	ID      string `json:"id" help:"the pattern's id"`
	Version int    `json:"version,omitempty" help:"which version (default the latest)"`
}

func get(tx *op.Tx, in getInput) (Pattern, error) {
	p, err := find(tx, in.ID)
	if err == nil && in.Version != 0 && in.Version != p.Version {
		return Pattern{}, op.NotFound("%s has no version %d; its latest is %d", p.ID, in.Version, p.Version)
	}
	return p, err
}

var listOp = op.Read(op.Spec{
	Name: "pattern.list",
	Help: "List patterns, by id.",
	Tier: tiers.Observer, Resource: "pattern",
	Columns: []string{"id", "status", "type", "name", "confidence", "discovered_by", "validated_by", "expires_at"},
}, list)

type listInput struct {
	Status   Status `json:"status,omitempty" choices:"staged,active,deprecated,rejected,withdrawn" help:"only those with this status"`
	Type     string `json:"type,omitempty" help:"only this kind"`
	Emergent *bool  `json:"emergent,omitempty" help:"only those that the server did, or did not, combine from others"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Pattern], error) {
	candidates := patterns.Scan(tx, in.Within(op.Span{}))
	if in.Status != "" {
		candidates = withStatus(tx, in.Status, in.After)
	}
	return op.Collect(tx, in.Page, candidates, func(p Pattern) bool {
		return (in.Type == "" || in.Type == p.Type) && (in.Emergent == nil || *in.Emergent == p.Emergent)
	}), nil
}
