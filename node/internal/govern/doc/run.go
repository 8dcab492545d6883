package doc

import (
	"maps"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// maxHiddenVersions bounds the search among versions that a reader may not know of.
const maxHiddenVersions = 1000

// noteRun makes a run, or none, answer for what its role has written here. Each identity's own section
// counts apart, since no other holder of the role can put it right.
func (d *draft) noteRun(tx *op.Tx, role, run string) error {
	if run != "" {
		if err := worklog.Note(tx, run, d.Path, d.head.Version+1, d.products(tx, role)); err != nil {
			return err
		}
	}
	if d.head.Runs == nil {
		d.head.Runs = map[string]string{}
	}
	for _, s := range d.wrote {
		part := role
		if d.scope.Personal() && d.owner(s) == contract.Fold(d.who.Name) {
			part += "/" + d.who.Name
		}
		if last := d.head.Runs[part]; run == "" {
			delete(d.head.Runs, part)
		} else if last != run {
			worklog.TakeOver(tx, run, last, d.Path)
			d.head.Runs[part] = run
		}
	}
	return nil
}

// Status describes a document or section, for a run that needs it or owes it.
type Status struct {
	Version
	// Runs answer for its parts. What one wrote is unapproved until it has finished.
	Runs []string
	// Closed is set if the document has something that the actor has no need to know.
	Closed bool
}

// Stat returns the status of a document or section, if it is there and the actor may read it.
func Stat(tx *op.Tx, who contract.Actor, t contract.Target) (Status, bool) {
	d := opened{Place: Place{Ref{t.Name}, strings.Join(t.Headings, "")}, lens: newLens(tx, who, t.Name)}
	d.head = headOf(tx, d.Path)
	d.latest = d.lastVersion(d.head, d.concerns)
	v, content, err := d.at(tx, 0)
	s := Status{Version: v, Closed: d.closesAny(d.head)}
	for _, part := range slices.Sorted(maps.Keys(d.head.Runs)) {
		if run := d.head.Runs[part]; run != "" && d.restsOn(part, v) {
			s.Runs = append(s.Runs, run)
		}
	}
	return s, err == nil && strings.TrimSpace(content) != ""
}

// restsOn reports whether the place, last written in the version, has text of a part that head.Runs names.
func (d opened) restsOn(part string, last Version) bool {
	role, identity, personal := strings.Cut(part, "/")
	switch {
	case !d.scope.ChangedBy(role): // only another role can put it right now
		return role == last.Role || last.Proposal != ""
	case personal:
		return d.Section == "" || identity == last.UpdatedBy || d.owner(d.spot()) == contract.Fold(identity)
	}
	return d.Section == "" || role == last.Role || d.scope.Changes(role, d.target(d.spot()))
}

// products returns the sections that a role owes, and that the change has written.
func (d draft) products(tx *op.Tx, role string) (sections []string) {
	for _, owed := range contracts.Current(tx).Role(role).Produces {
		t := owed.Target(d.who.Name)
		if t.Name == d.Path && t.Headings != nil && slices.ContainsFunc(d.wrote, func(s spot) bool { return s.isUnder(t.Headings[0]) }) {
			sections = append(sections, t.String())
		}
	}
	return sections
}

// LastVersionUnchecked returns the version that a document is at, whoever may read it.
func LastVersionUnchecked(tx *op.Tx, path string) int {
	h, _ := heads.GetUnchecked(tx, path)
	return h.Version
}

// VersionSeen returns the last version, up to the one given, that wrote to what the actor reads of a document, or zero.
func VersionSeen(tx *op.Tx, who contract.Actor, path string, upTo int) int {
	l, latest := newLens(tx, who, path), 0
	writtenSince := heads.Test(tx, path, func(h head) bool {
		latest = l.lastVersion(h.whole(tx, path), l.reads)
		return latest > upTo
	})
	if !writtenSince {
		return latest
	}
	for version := upTo; version > max(0, upTo-maxHiddenVersions); version-- {
		if entries.Test(tx, versionKey(path, version), l.knowsOf) {
			return version
		}
	}
	return 0
}

// ReadsVersions reports whether the caller reads all that was written by those versions, from first to last, that matter.
// It errs towards false.
func ReadsVersions(tx *op.Tx, path string, first, last int, matters func(Version) bool) bool {
	l := callersLens(tx, path)
	h, _ := heads.GetUnchecked(tx, path)
	if l.lastVersion(h.whole(tx, path), func(s spot) bool { return !l.reads(s) }) == 0 {
		return true
	}
	if last-first >= maxHiddenVersions {
		return false
	}
	for version := first; version <= last; version++ {
		if e, found := entries.GetUnchecked(tx, versionKey(path, version)); found && matters(e.Version) {
			if v := l.traceOf(e); !l.readsAll(e, v) || len(v.Wrote) == 0 && len(e.Wrote) > 0 {
				return false
			}
		}
	}
	return true
}
