package pattern

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern/format"
	"folkmoot/tiers"
)

var importOp = op.Planned(op.Spec{
	Name: "pattern.import",
	Help: "Add a file's patterns to the library, with their history: all of them, or none. Nothing is overwritten.",
	Tier: tiers.Steward, Human: true, Resource: "pattern",
}, planImport, applyImport)

type importInput struct {
	Content string        `json:"content" max:"value" help:"the text of a library file"`
	Format  format.Format `json:"format,omitempty" choices:"json,yaml" help:"what it is written in (default what it looks like)"`
	DryRun  bool          `json:"dry_run,omitempty" help:"check and count, and change nothing"`
}

type importCounts struct {
	Imported int  `json:"imported" help:"patterns"`
	Skipped  int  `json:"skipped" help:"patterns that the library already has, just as the file does"`
	Versions int  `json:"versions" help:"of those imported, rejected revisions included"`
	Outcomes int  `json:"outcomes"`
	DryRun   bool `json:"dry_run,omitempty"`
}

// importPlan is a file that has been parsed, checked and compared with the library. All that is left is to store it.
type importPlan struct {
	counts   importCounts
	arrivals []arrival
	skipped  []string
}

// arrival is a pattern that the library lacks, with its versions as they will be stored.
type arrival struct {
	filed
	current Pattern
	earlier []Pattern
}

func planImport(tx *op.Tx, in importInput) (importPlan, error) {
	all, err := readLibrary(tx, in)
	if err != nil {
		return importPlan{}, err
	}
	var p importPlan
	var clashes []string
	mark := importMark{Source: importSource, By: tx.Caller.Name, At: tx.Time()}
	for _, f := range all {
		// What the file leaves out is filled in as it was the first time, so that a repeat is seen to be one.
		existing, inUse := patterns.Get(tx, string(f.ID))
		filler, repeat := existing.importMark()
		if !repeat {
			filler = mark
		}
		if err := f.complete(tx, filler); err != nil {
			return importPlan{}, placed("pattern "+string(f.ID), err)
		}
		switch {
		case inUse && f.addsNothingTo(tx, existing):
			p.skipped = append(p.skipped, existing.ID)
		case inUse:
			clashes = append(clashes, existing.ID)
		default:
			p.add(f, mark)
		}
	}
	if len(clashes) > 0 {
		return importPlan{}, op.Conflict("nothing was imported, since the file has ids that are in use with other content (%d in all): %s; "+
			"change them in the file, or use pattern.delete first", len(clashes), strings.Join(clashes[:min(len(clashes), 20)], ", "))
	}
	p.counts.Imported, p.counts.Skipped, p.counts.DryRun = len(p.arrivals), len(p.skipped), in.DryRun
	return p, nil
}

func (p *importPlan) add(f filed, mark importMark) {
	a := arrival{filed: f, current: f.imported(string(f.ID), mark)}
	for _, v := range f.History {
		a.earlier = append(a.earlier, v.imported(string(f.ID), mark))
	}
	p.arrivals = append(p.arrivals, a)
	p.counts.Versions += 1 + len(f.History)
	p.counts.Outcomes += len(f.Outcomes)
}

// isOutdated reports whether one of the file's ids has been taken or freed since the plan was made.
func (p *importPlan) isOutdated(tx *op.Tx) bool {
	return slices.ContainsFunc(p.arrivals, func(a arrival) bool { return patterns.Has(tx, a.current.ID) }) ||
		slices.ContainsFunc(p.skipped, func(id string) bool { return !patterns.Has(tx, id) })
}

func applyImport(tx *op.Tx, in importInput, p importPlan) (_ importCounts, err error) {
	if in.DryRun {
		return p.counts, nil
	}
	if p.isOutdated(tx) {
		if p, err = planImport(tx, in); err != nil {
			return importCounts{}, err
		}
	}
	for i := range p.arrivals {
		p.arrivals[i].admit(tx)
	}
	return p.counts, nil
}

func readLibrary(tx *op.Tx, in importInput) ([]filed, error) {
	if len(in.Content) > maxFileBytes(tx) {
		return nil, op.TooLarge("the file has %d bytes, and the limit is %d; split it, or raise --max-value-size",
			len(in.Content), maxFileBytes(tx))
	}
	all, err := format.Read[filed](in.Format, in.Content)
	if err != nil {
		return nil, op.Invalid("%v", err)
	}
	entries, seen := 0, map[op.Name]bool{}
	for i, f := range all {
		switch entries += f.entries(); {
		case f.ID == "":
			return nil, op.Invalid("pattern number %d in the file has an empty id; give it one", i+1)
		case seen[f.ID]:
			return nil, op.Invalid("pattern %s is in the file twice; keep one, or put the earlier under its history", f.ID)
		case entries > maxEntries(tx):
			return nil, op.TooLarge("the file has more than %d versions, outcomes, subjects and sources; split it before %s",
				maxEntries(tx), f.ID)
		}
		seen[f.ID] = true
	}
	return all, nil
}

// addsNothingTo reports whether the library has just these versions, and at least these outcomes.
func (f filed) addsNothingTo(tx *op.Tx, existing Pattern) bool {
	have, whole := file(tx, existing, maxFileBytes(tx))
	known := map[string]filedOutcome{}
	for _, o := range have.Outcomes {
		known[o.key()] = o
	}
	lacks := func(o filedOutcome) bool { return !reflect.DeepEqual(asData(o), asData(known[o.key()])) }
	same := func(given, kept filedVersion) bool {
		return reflect.DeepEqual(asData(given.imported(existing.ID, importMark{Source: importSource}).filed()), asData(kept))
	}
	return whole && same(f.filedVersion, have.filedVersion) && slices.EqualFunc(f.History, have.History, same) && !slices.ContainsFunc(f.Outcomes, lacks)
}

func (o filedOutcome) key() string { return o.Reporter + "/" + o.Author }

// asData forgets the order of keys, which tools change.
func asData(value any) (data any) {
	text, _ := json.Marshal(value) // it came from JSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&data)
	return data
}

func (f *arrival) admit(tx *op.Tx) {
	id := f.current.ID
	tx.Touch("pattern", id)
	lastVersions.Delete(tx, id)
	patterns.Put(tx, id, f.current)
	for _, v := range f.earlier {
		keepPast(tx, v)
	}
	reserveIDs(tx, id)
	reserveIDs(tx, f.Sources...)
	// These are not InTrust: trust is earned here, not brought along.
	for _, o := range f.Outcomes {
		v, _ := f.accepted(o.Version)
		outcome := Outcome{
			Pattern: id, Version: o.Version, Reporter: o.Reporter, Success: o.Success, Counts: *o.Counts,
			Note: o.Note, UsedWith: o.UsedWith, At: o.At, Number: outcomeNumbers.Next(tx), About: o.About,
			Author: o.Author, Confidence: v.Confidence, Synthesis: v.Synthesis && v.ChangedBy == v.DiscoveredBy,
		}
		outcomes.Put(tx, outcome.key(), storedOutcome{Outcome: outcome})
		reserveIDs(tx, o.UsedWith...)
	}
	if f.Emergent {
		parts := slices.Sorted(slices.Values(f.Sources))
		for i, a := range parts {
			for _, b := range parts[i+1:] {
				p := pair{IDs: [2]string{a, b}, Emerged: true}
				pairs.Put(tx, p.key(), p)
			}
		}
	}
}
