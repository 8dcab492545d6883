package pattern

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var (
	patterns  = table.New[Pattern]("pattern")          // the current version, by id
	revisions = table.New[Pattern]("pattern.revision") // what waits to replace it, by id
	past      = table.New[Pattern]("pattern.past")     // superseded versions and rejected revisions, by pastKey
	outcomes  = table.New[storedOutcome]("pattern.outcome")
	pairs     = table.New[pair]("pattern.pair")
	// records is apart from patterns, so that an outcome does not rewrite a large pattern. It counts the untagged outcomes.
	records = table.New[Record]("pattern.record")
	// taggedRecords has what the tagged outcomes add to that, or take from it.
	taggedRecords = table.New[Record]("pattern.record.tagged")
	// An id that is staged again after it expired goes on from its last version,
	// so that if_version cannot pass for content that the validator never saw.
	lastVersions = table.New[int]("pattern.version")

	byStatus = table.NewIndex(patterns, "status", func(p Pattern) []string { return []string{string(p.Status)} })
	// byKind has each pattern's type as a facet, and emergentKind if the server combined it.
	byKind = table.NewIndex(patterns, "kind", func(p Pattern) []string {
		if p.Emergent {
			return []string{facet(typeFacet, p.Type), emergentKind}
		}
		return []string{facet(typeFacet, p.Type)}
	})
	// byAuthor has the outcomes that count in an author's trust, the latest first.
	byAuthor = table.NewIndex(outcomes, "author", func(o storedOutcome) []string {
		if !o.InTrust {
			return nil
		}
		return []string{o.Author + "/" + table.Sortable(math.MaxUint64-o.Number) + o.Pattern}
	})
	// A pair is a part of its first pattern, and bySecond finds it from the other.
	bySecond = table.NewIndex(pairs, "second", func(p pair) []string { return p.IDs[1:] })
)

const emergentKind = "emergent"

// generatedIDs are for patterns whose authors choose no id. The table does not declare them, since it sorts ids as text.
var generatedIDs = table.IDs{Prefix: "pat_", Counter: "pattern"}

const outcomeNumbers = table.Counter("pattern.outcome")

func init() {
	id := func(p Pattern) string { return p.ID }
	review := table.Decision[Pattern]{
		Kind: "pattern", Open: func(p Pattern) bool { return p.Status == Staged }, Tier: tiers.Validator, Item: reviewItem,
	}

	version := table.Spec[Pattern]{
		Kind:      "pattern_versions",
		Parent:    patterns,
		ParentKey: func(_ string, p Pattern) string { return p.ID },
		Author:    func(p Pattern) string { return p.ChangedBy },
		Labels:    Pattern.labels,
		Text:      func(p Pattern) []string { return []string{p.Name, p.Description, p.Reasoning, p.Code} },
	}
	table.Declare(past, version)
	version.Key, version.Decision = id, review
	table.Declare(revisions, version)

	table.Declare(patterns, table.Spec[Pattern]{
		Kind:   "patterns",
		Key:    id,
		Author: version.Author,
		Labels: version.Labels,
		Recall: table.Recall[Pattern]{
			Kind: "pattern", Show: "pattern.get", Passages: passages, Uses: []table.Source{past}, KeyOf: idInKey,
		},
		Decision:   review,
		Overwrites: func(was, now Pattern) bool { return was.Status.undecided() && was.Digest != now.Digest },
		Mend:       rollBack,
		AlsoErases: allOfPattern,
		Export:     table.Export{Counters: []table.Counter{generatedIDs.Counter, outcomeNumbers}},
		Import:     func(tx *op.Tx, p *Pattern) error { reserveIDs(tx, p.ID); return nil },
	})
	table.Declare(outcomes, table.Spec[storedOutcome]{
		Kind:      "outcomes",
		Key:       storedOutcome.key,
		Parent:    patterns,
		ParentKey: func(_ string, o storedOutcome) string { return o.Pattern },
		Author:    func(o storedOutcome) string { return o.Reporter },
		Labels: func(o storedOutcome) []op.Label {
			return []op.Label{op.PatternLabel(o.Pattern), op.AuthorLabel(o.Author)}
		},
		Text:       func(o storedOutcome) []string { return []string{o.Note} },
		Overwrites: func(was, now storedOutcome) bool { return was.Number != now.Number },
		Changed:    outcomeChanged,
		Ended:      func(o storedOutcome) time.Time { return o.At },
		Import:     func(tx *op.Tx, o *storedOutcome) error { outcomeNumbers.SkipTo(tx, o.Number); return nil },
	})
	record := table.Spec[Record]{
		Parent:    patterns,
		ParentKey: func(id string, _ Record) string { return id },
		Export:    table.Export{Never: "an import counts the outcomes again"},
	}
	table.Declare(records, record)
	table.Declare(taggedRecords, record)
	table.Declare(pairs, table.Spec[pair]{
		Key:       pair.key,
		Parent:    patterns,
		ParentKey: func(_ string, p pair) string { return p.IDs[0] },
		Labels:    func(p pair) []op.Label { return []op.Label{op.PatternLabel(p.IDs[0]), op.PatternLabel(p.IDs[1])} },
		Export:    table.Export{OnlyInFull: true},
	})

	table.Declare(lastVersions, table.Spec[int]{Export: table.Export{OnlyInFull: true}})
	table.DeclareRaw(lastVersions, table.RawSpec{Label: op.PatternLabel, Find: lastVersionOf})
	table.ExportAs(lastVersions, table.Form[int]{
		Get: lastVersions.GetUnchecked,
		Put: func(tx *op.Tx, id string, version int, expires op.Instant) error {
			lastVersions.PutUntil(tx, id, version, expires)
			return nil
		},
		Same: func(here, arriving int) bool { return here >= arriving },
	})

	// A record has no subjects of its own, so its pattern's decide who hears of it.
	table.Announce("pattern", func(tx *op.Tx, id string) (string, bool) {
		return id, !patterns.Has(tx, id) || MayRead(tx, id)
	}, patterns, revisions, records)
	table.Announce("pattern", func(tx *op.Tx, id string) (string, bool) {
		return id, patterns.Has(tx, id) && access.KnowsEveryone(tx)
	}, taggedRecords)
}

// Whole points to a pattern, for the export of what is part of it.
func Whole(id string) table.Ref { return patterns.Ref(id) }

// A version's rejected revisions sort before the one that was accepted. These keys appear in exports.
func pastKey(id string, version int) string { return rejectedPrefix(id, version) + "~" }

func rejectedPrefix(id string, version int) string { return fmt.Sprintf("%s/%06d/", id, version) }

// labels name the pattern, its discoverer and its sources, and what the
// server copied into it: a Redis key, or the notes of reporters.
func (p Pattern) labels() []op.Label {
	labels := []op.Label{op.PatternLabel(p.ID), op.AuthorLabel(p.DiscoveredBy)}
	for _, source := range p.Sources {
		labels = append(labels, op.PatternLabel(source))
	}
	var origin struct {
		Key       string    `json:"key"`
		Reporters []op.Name `json:"reporters"`
	}
	if json.Unmarshal(p.Origin, &origin) != nil { // an imported one may be anything
		return labels
	}
	if origin.Key != "" {
		labels = append(labels, op.KeyLabel(origin.Key))
	}
	for _, name := range origin.Reporters[:min(len(origin.Reporters), reportersToEmerge)] {
		labels = append(labels, op.AuthorLabel(string(name)))
	}
	return labels
}
