package pattern

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern/format"
)

const (
	maxVersion  = 900_000 // leaves room for revisions within the digits of pastKey
	maxCombined = 20      // as many as one outcome names
)

// anyPattern stands in an input of which only another field is being checked.
var anyPattern = Ref{ID: "any"}

// complete fills in what a file leaves out, as the importer's doing, and checks
// that the pattern is one that could have come about here.
func (f *filed) complete(tx *op.Tx, importer importMark) error {
	if err := f.orderHistory(); err != nil {
		return err
	}
	if len(f.History) > 0 {
		f.DiscoveredBy = cmp.Or(f.DiscoveredBy, f.History[0].DiscoveredBy, f.History[0].ChangedBy)
	}
	f.DiscoveredBy = cmp.Or(f.DiscoveredBy, f.ChangedBy, importer.By)
	all := make([]*filedVersion, 0, len(f.History)+1)
	for i := range f.History {
		all = append(all, &f.History[i])
	}
	credited := []string{f.DiscoveredBy}
	for _, v := range append(all, &f.filedVersion) {
		v.fill(f.DiscoveredBy, credited, importer)
		if v.Status != Rejected {
			credited = v.Contributors
		}
		if err := v.check(tx, f.DiscoveredBy); err != nil {
			return placed(fmt.Sprint("version ", v.Version), err)
		}
	}
	return f.completeOutcomes(tx, importer)
}

// placed says where in a file a refusal arose.
func placed(where string, err error) error {
	refusal := op.AsError(err)
	return &op.Error{Kind: refusal.Kind, Message: where + ": " + refusal.Message}
}

// orderHistory numbers the versions and sorts them as they are stored. There may be gaps, where one was erased.
func (f *filed) orderHistory() error {
	if len(f.History) > maxHistory {
		return op.TooLarge("its history has %d versions, and the limit is %d", len(f.History), maxHistory)
	}
	latest, taken := 0, map[int]bool{}
	for i := range f.History {
		v := &f.History[i]
		v.Status, v.Version = cmp.Or(v.Status.lower(), Superseded), cmp.Or(v.Version, latest+1)
		switch {
		case v.Status == Rejected:
			continue
		case v.Status != Superseded:
			return op.Invalid("a status in its history must be superseded or rejected, not %.40q", v.Status)
		case taken[v.Version]:
			return op.Invalid("its history has version %d twice; keep one, or mark the other rejected", v.Version)
		}
		latest, taken[v.Version] = max(latest, v.Version), true
	}
	f.Status, f.Version = cmp.Or(f.Status.lower(), Active), cmp.Or(f.Version, latest+1)
	slices.SortStableFunc(f.History, func(a, b filedVersion) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Status, b.Status)) // rejected first
	})
	switch {
	case !f.Status.inLibrary():
		return op.Invalid("its status must be active or deprecated, not %.40q; to propose a pattern, use pattern.stage", f.Status)
	case f.Version > maxVersion:
		return op.TooLarge("its version is %d, and the limit is %d", f.Version, maxVersion)
	case latest >= f.Version:
		return op.Invalid("it is at version %d, so version %d cannot be in its history as superseded", f.Version, latest)
	}

	first := f.Version
	for version := range taken {
		first = min(first, version)
	}
	for i := range f.History {
		v := &f.History[i]
		if v.Status == Rejected && (v.Version == 1 || v.Version > f.Version+1) {
			return op.Invalid("it is at version %d, so version %d cannot be a rejected revision of it", f.Version, v.Version)
		}
		if v.Version > first || v.Status == Rejected {
			v.Revises = cmp.Or(v.Revises, v.Version-1)
		}
	}
	if f.Version > first {
		f.Revises = cmp.Or(f.Revises, f.Version-1)
	}
	return nil
}

func (s Status) lower() Status { return Status(strings.ToLower(strings.TrimSpace(string(s)))) }

func (v *filedVersion) fill(discoverer string, credited []string, importer importMark) {
	v.DiscoveredBy = cmp.Or(v.DiscoveredBy, discoverer)
	v.ChangedBy, v.OwnedBy = cmp.Or(v.ChangedBy, discoverer), cmp.Or(v.OwnedBy, discoverer)
	if len(v.Contributors) == 0 {
		v.Contributors = distinct(credited, []string{v.ChangedBy})
	}
	if v.Decision == nil {
		v.Decision = &Decision{By: cmp.Or(v.ValidatedBy, importer.By), At: importer.At}
	}
	if v.Status != Rejected {
		v.ValidatedBy = cmp.Or(v.ValidatedBy, v.Decision.By)
	}
	if v.StagedAt.IsZero() {
		v.StagedAt = v.Decision.At
	}
	if string(v.Origin) == "null" {
		v.Origin = nil
	}
	for i := range v.Acts {
		v.Acts[i].Action = strings.ToLower(v.Acts[i].Action)
	}
}

func (v *filedVersion) check(tx *op.Tx, discoverer string) error {
	switch {
	case v.Revises != 0 && v.Revises != v.Version-1:
		return op.Invalid("it cannot revise version %d; a version revises the one before it", v.Revises)
	case v.DiscoveredBy != discoverer:
		return op.Invalid("discovered_by is %.128s here and %.128s in the current version; a reviser goes in changed_by",
			v.DiscoveredBy, discoverer)
	case v.Status == Rejected && v.ValidatedBy != "":
		return op.Invalid("it is rejected, so it cannot have validated_by")
	case v.ContextJSON != "" && (v.Context != nil || !json.Valid([]byte(v.ContextJSON))):
		return op.Invalid("context_json must hold JSON, and stands in place of context")
	case v.Origin != nil && (reviseOp.Check(tx, reviseInput{Ref: anyPattern, Reasoning: "any", Context: v.Origin}) != nil || !format.Portable(v.Origin)):
		return op.TooLarge("its origin is past the limits of a context")
	case len(v.Decision.Reason) > op.MaxTextBytes:
		return op.TooLarge("its decision's reason has more than %d bytes", op.MaxTextBytes)
	case len(v.Acts) > maxActs || len(v.Contributors) > maxHistory+op.MaxListItems || len(v.Sources) > op.MaxListItems:
		return op.TooLarge("it has more than %d acts, %d contributors or %d sources", maxActs, maxHistory+op.MaxListItems, op.MaxListItems)
	case v.Emergent && len(v.Sources) > maxCombined:
		return op.TooLarge("it combines %d patterns, and the limit is %d", len(v.Sources), maxCombined)
	}
	names := slices.Concat(v.Contributors, v.Sources, []string{v.DiscoveredBy, v.ChangedBy, v.OwnedBy, v.Decision.By},
		distinct([]string{v.ValidatedBy, v.WithdrawnBy}))
	for _, a := range v.Acts {
		if !slices.Contains([]string{"deprecated", "reinstated", "transferred"}, a.Action) {
			return op.Invalid("an act must be deprecated, reinstated or transferred, not %.40q", a.Action)
		}
		if err := deprecateOp.Check(tx, actInput{Ref: anyPattern, Reason: a.Reason}); err != nil {
			return err
		}
		names = append(append(names, a.By), distinct([]string{a.From, a.To})...)
	}
	if err := checkNames(names); err != nil {
		return err
	}

	content := v.Content
	if v.ContextJSON != "" {
		content.Context = json.RawMessage(v.ContextJSON)
	}
	if v.Emergent || v.Synthesis {
		content.Subjects = nil // it has those of all its sources, however many
	}
	return stageOp.Check(tx, content)
}

func checkNames(names []string) error {
	for _, name := range names {
		if name == "" {
			return op.Invalid("a name or id in its provenance is empty; fill it in")
		}
		if err := new(op.Name).UnmarshalText([]byte(name)); err != nil {
			return op.Invalid("%v", err)
		}
	}
	return nil
}

// accepted returns a version that is or was current.
func (f *filed) accepted(version int) (filedVersion, bool) {
	if version == f.Version {
		return f.filedVersion, true
	}
	for i := range f.History {
		if v := &f.History[i]; v.Version == version && v.Status == Superseded {
			return *v, true
		}
	}
	return filedVersion{}, false
}

func (f *filed) completeOutcomes(tx *op.Tx, importer importMark) error {
	seen := map[string]bool{}
	for i := range f.Outcomes {
		o := &f.Outcomes[i]
		o.Version = cmp.Or(o.Version, f.Version)
		v, kept := f.accepted(o.Version)
		o.Author, o.At = cmp.Or(o.Author, v.ChangedBy), cmp.Or(o.At, importer.At)
		if o.Counts == nil {
			o.Counts = new(!slices.Contains(f.Contributors, o.Reporter))
		}
		switch {
		case !kept && (o.Version > f.Version || !slices.Contains(f.Contributors, o.Author)):
			return op.Invalid("an outcome is of version %d, which it does not have", o.Version)
		case kept && o.Author != v.ChangedBy:
			return op.Invalid("an outcome names %.128s as the author of version %d, which is by %s", o.Author, o.Version, v.ChangedBy)
		case seen[o.key()]:
			return op.Invalid("%.128s has two outcomes on the work of %s; keep the later", o.Reporter, o.Author)
		}
		seen[o.key()] = true
		ids := append([]string{string(f.ID)}, o.UsedWith...)
		if err := cmp.Or(checkNames(ids), checkNames([]string{o.Reporter}),
			outcomeOp.Check(tx, outcomeInput{IDs: ids, Note: o.Note, About: o.About})); err != nil {
			return placed(fmt.Sprint("outcome ", i+1), err)
		}
	}
	return nil
}
