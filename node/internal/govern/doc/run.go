package doc

import (
	"maps"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// maxHiddenRun bounds the search among versions that a reader may not know of.
const maxHiddenRun = 1000

// noteRun makes a run, or none, answer for what its role has written here. Each identity's own section
// counts apart, since no other holder of the role can put it right.
func (d *draft) noteRun(tx *op.Tx, role, run string) {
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
			contracts.TakeOver(tx, run, last, d.Path)
			d.head.Runs[part] = run
		}
	}
}

// Standing is how a document or section stands, for a run that needs it or owes it.
type Standing struct {
	Version
	// Runs answer for its parts. What one wrote is unapproved until it has finished.
	Runs []string
}

// Stat returns how a document or section stands, if it is there and the actor may read it.
func Stat(tx *op.Tx, who contract.Actor, t contract.Target) (Standing, bool) {
	d := opened{Place: Place{Ref{t.Name}, strings.Join(t.Headings, "")}, lens: newLens(tx, who, t.Name)}
	d.head = headOf(tx, d.Path)
	v, content, err := d.at(tx, d.head.latest(d.concerns))
	s := Standing{Version: v}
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

// noteProducts tells a run which of the sections that its role owes the change has written.
func (d draft) noteProducts(tx *op.Tx, role, run string) {
	if run == "" {
		return
	}
	for _, owed := range contracts.Current(tx).Role(role).Produces {
		t := owed.Target(d.who.Name)
		if t.Name == d.Path && t.Headings != nil && slices.ContainsFunc(d.wrote, func(s spot) bool { return s.isUnder(t.Headings[0]) }) {
			contracts.NoteProduct(tx, run, t)
		}
	}
}

// LastVersion returns the version that a document is at, whoever may read it.
func LastVersion(tx *op.Tx, path string) int {
	h, _ := heads.Look(tx, path)
	return h.Version
}

// VersionSeen returns the last version, up to the one given, that wrote to what the actor reads of a document, or zero.
func VersionSeen(tx *op.Tx, who contract.Actor, path string, upTo int) int {
	l := newLens(tx, who, path)
	h, _ := heads.Look(tx, path)
	if latest := h.latest(l.reads); latest <= upTo {
		return latest
	}
	for version := upTo; version > max(0, upTo-maxHiddenRun); version-- {
		if e, _ := entries.Look(tx, versionKey(path, version)); slices.ContainsFunc(e.Wrote, l.reads) {
			return version
		}
	}
	return 0
}
